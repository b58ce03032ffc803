"""Statistics on plain arrays, with no knowledge of Spark or of the tables."""
