"""Submitting a sync or a preview, running it, and what can be done with it afterwards."""
