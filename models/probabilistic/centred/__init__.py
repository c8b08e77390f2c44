"""Models with a central ranking: Mallows and its kin."""
