"""Turns collected state into result tables, on the driver."""
