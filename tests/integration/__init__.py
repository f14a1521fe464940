"""Transship with the real programs that its docs name. Slow, so they need `--integration`."""
