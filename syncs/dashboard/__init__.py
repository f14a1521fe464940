"""The Overview page, the health check and the metrics."""
