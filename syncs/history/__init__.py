"""Lists of runs and image results, and the trace of a digest."""
