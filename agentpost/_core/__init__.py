"""What every feature shares: errors, ids, times, limits, the stored values, and operations."""
