"""The ranking of a running site, kept up to date as votes arrive."""

from rankopt.live.site import LiveRanking

__all__ = ["LiveRanking"]
