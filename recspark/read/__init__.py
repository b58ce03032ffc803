"""Opens a source of any form as a table."""
