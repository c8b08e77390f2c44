"""Choosing a set from a ranking: by going down it, by the greatest total, or by lot."""
