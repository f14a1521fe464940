"""Users, their roles and API tokens, and signing in."""
