"""Who may ship what, and the rules of regions."""
