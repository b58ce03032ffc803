"""Writes the result tables and reads them back, without Spark."""
