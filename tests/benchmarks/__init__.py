"""Benchmarks of the engine, the portal and exports. docs/performance.md has the method."""
