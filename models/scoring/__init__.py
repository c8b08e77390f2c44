"""Models that compute a score for each item directly."""
