"""Arrays lined up with their settings and names."""
