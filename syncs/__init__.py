"""Regions, registries, plans, and the runs that copy images between them."""
