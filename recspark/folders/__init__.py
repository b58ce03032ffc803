"""Which of the files under a source's path hold its rows, told without Spark."""
