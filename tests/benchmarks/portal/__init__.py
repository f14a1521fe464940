"""Times the portal over years of history: python -m tests.benchmarks.portal"""
