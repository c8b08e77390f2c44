"""Rules that a ranking must keep: one file for each kind, stated once as linear rows."""
