"""Paths and files on any filesystem, as the driver sees them."""
