"""From a ranking to a decision, with its record and its feedback."""
