"""Shows published tables to people."""
