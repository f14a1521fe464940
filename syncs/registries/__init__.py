"""Regions, their registries and credentials, and the connection test."""
