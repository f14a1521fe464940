"""Times transship-sync beside skopeo and crane: `python -m tests.benchmarks.engine --help`."""
