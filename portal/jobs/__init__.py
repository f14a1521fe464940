"""Runs of any kind, their output, and all that touches django-q2."""
