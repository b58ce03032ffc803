"""Reduces the aligned rows to additive state that is small enough to collect."""
