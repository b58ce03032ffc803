"""The Spark session: starting it, tuning it and understanding its failures."""
