"""Verifying a region against the inventory, and resolving the drift that this finds."""
