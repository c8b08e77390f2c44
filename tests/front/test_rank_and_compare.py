import itertools
import math

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.models import CloseRankings


def test_rank_takes_an_instance_a_frame_or_a_path(tmp_path):
    frame = contest().to_frame()
    frame.to_csv(tmp_path / "v.csv", index=False)
    expected = CloseRankings(contest(), direction=0).solve().scores.to_numpy()
    for data in (contest(), frame, tmp_path / "v.csv"):
        assert rankopt.rank(data, direction=0).scores.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"damping": 0.5}, "belongs to pagerank"),
        ({"judge": "who"}, "rankopt.read"),
        ({"dampnig": 1}, "The options are"),
        ({"method": "best"}, "The methods are .*average"),
    ],
)
def test_rank_refuses_what_the_method_does_not_take(options, message):
    with pytest.raises(InputError, match=message):
        rankopt.rank(contest(), **options)


def test_compare_agrees_with_counts_over_pairs():
    result, votes = rankopt.compare(contest()), contest().to_frame()
    signs = {name: np.sign(np.subtract.outer(*[ranks.to_numpy()] * 2)) for name, ranks in result.ranks.items()}
    for one, other in itertools.product(signs, repeat=2):
        tau = (signs[one] * signs[other]).sum() / math.sqrt((signs[one] ** 2).sum() * (signs[other] ** 2).sum())
        assert result.agreement.loc[one, other] == pytest.approx(tau)
    pairs = votes.merge(votes, on="judge").query("score_x > score_y")
    for name, ranks in result.ranks.items():
        assert result.reversals.loc[name, "reversals"] == (pairs.item_x.map(ranks) > pairs.item_y.map(ranks)).sum()


def test_compare_gives_an_option_to_the_methods_that_take_it():
    result = rankopt.compare(contest(), ["average", "pagerank"], damping=0.5)
    assert result.rankings["pagerank"].scores.equals(rankopt.rank(contest(), "pagerank", damping=0.5).scores)
    assert 'The option "damping" does not apply to average.' in result.notes
    with pytest.raises(InputError, match="close-rankings"):
        rankopt.compare(contest(), ["average", "pagerank"], direction=0)


def test_one_item_has_no_agreement():
    result = rankopt.compare(pd.DataFrame({"judge": ["a"], "item": ["x"], "score": [3]}))
    assert result.agreement.isna().all(axis=None)
