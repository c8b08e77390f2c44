"""Small data sets that come with rankopt."""

from importlib.resources import files

import pandas as pd

from rankopt.instances.kinds import Ratings

__all__ = ["contest"]


def contest() -> Ratings:
    """Example 6.1-14 of Nielsen 2008: 5 judges score 12 images from 0 to 1, each passing over their own."""
    with files("rankopt.instances").joinpath("data", "contest.csv").open("rb") as file:
        return Ratings.from_frame(pd.read_csv(file), owner="owner")
