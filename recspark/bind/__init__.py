"""Gives a table's columns their roles, with fixed names and exact types."""
