"""Checks the sources and joins them into one row per key."""
