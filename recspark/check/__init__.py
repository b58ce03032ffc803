"""Judges the result tables: findings and gates."""
