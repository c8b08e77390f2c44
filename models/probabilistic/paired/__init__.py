"""Models of games between two items."""
