"""The typed configuration and its loading."""
