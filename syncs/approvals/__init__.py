"""Deciding on runs that wait for approval."""
