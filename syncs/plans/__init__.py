"""Saved syncs, and their schedules."""
