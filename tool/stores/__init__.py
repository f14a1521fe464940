"""Registries and OCI layout directories, behind one interface."""
