"""What every layer shares: errors, notices, limits and sizes."""
