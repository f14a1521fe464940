"""Syncing exact images: a list of them, or those that an earlier run put in a region."""
