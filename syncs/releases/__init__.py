"""Releases: every repository under product/version, synced or compared across regions."""
