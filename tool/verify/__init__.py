"""Reads what destinations hold, to compare it with a record. It writes nothing."""
