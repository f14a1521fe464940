"""The inventory: how runs update it, its pages and API, and blocks."""
