"""Managing teams, and the evidence of who holds which right."""
