"""Earlier dates, as gates, alerts, backtests and trends all read them."""
