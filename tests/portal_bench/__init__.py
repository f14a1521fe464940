"""Times the portal over years of history: python -m tests.portal_bench"""
