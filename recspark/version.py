"""The release of recspark."""

__version__ = "0.1.0"
