"""Turns configured sources into frames with fixed column names and exact types."""
