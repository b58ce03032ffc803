"""What changed since earlier dates, whether it is more than noise, and why."""
