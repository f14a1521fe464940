"""`transship ship`: a client of the API for pipelines. It needs no settings and no data."""
