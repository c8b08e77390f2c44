"""Label ranking: predict a ranking from features, as a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, counted, listed, missing_extra, quoted
from rankopt.models.options import number, one_of, whole_number
from rankopt.models.probabilistic.centred.local import SECONDS_FOR_A_CYCLE, LocalMallows, local_mallows
from rankopt.models.probabilistic.centred.mallows_distribution import MallowsDistribution
from rankopt.models.probabilistic.distribution import Distribution
from rankopt.models.probabilistic.luce.local import local_log_worths
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.weak_prior import WEAK_PRIOR
from rankopt.progress import progress
from rankopt.solvers.permutations.listing import inverse, refuse_past
from rankopt.threads import slices

if find_spec("sklearn") is None:
    raise missing_extra("Label ranking", "learn")

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

__all__ = ["LabelRanker", "kendall_tau"]

#: A Mallows fit holds a table of the pairs of labels for each neighbour.
MAX_MALLOWS_LABELS = 1_000
PAIRS_AT_A_TIME = 1 << 22


class LabelRanker(BaseEstimator):  # type: ignore[misc]
    """Predict the most probable ranking of a model that is fitted to the rankings of a query's nearest neighbours.

    The methods are those of Cheng, Hühn and Hüllermeier (2009) and of Cheng, Dembczyński and Hüllermeier (2010).

    Args:
        n_neighbors: How many training rows each local fit takes.
        model: ``"mallows"``, under Kendall's distance, or ``"plackett-luce"``.
        weights: ``"uniform"``; ``"distance"``, for 1/d; ``"linear"``, from 1 at the nearest neighbour to 0 at the
            furthest; or a function from the table of distances to one of weights. The heaviest counts as one ballot.
        prior: As for the model in :func:`rankopt.fit`. It is always used, since a few neighbours often agree.
        metric, metric_params, n_jobs: For :class:`sklearn.neighbors.NearestNeighbors`.

    Attributes:
        labels_: The columns of the training ranks; 0, 1, 2 and so on for an array.
        n_samples_fit_: The training rows that put some label above another. Only those can be neighbours.
        n_features_in_, feature_names_in_: As everywhere in scikit-learn.
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        model: Literal["mallows", "plackett-luce"] = "mallows",
        weights: Literal["uniform", "distance", "linear"] | Callable[[Floats], Floats] = "uniform",
        prior: float = WEAK_PRIOR,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.model, self.weights, self.prior = n_neighbors, model, weights, prior
        self.metric, self.metric_params, self.n_jobs = metric, metric_params, n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows. ``y`` has a column of ranks for each label: lower is better, equal is a tie, NaN unknown."""
        if y is None:
            raise InputError("LabelRanker requires y to be passed, but the target y is None.")
        labels, ranks = _table_of(y)
        self._check_options(len(labels))
        features = validate_data(self, X, accept_sparse="csr")
        check_consistent_length(features, ranks)
        tiers = pd.DataFrame(ranks).rank(axis=1, method="dense").fillna(0).to_numpy(dtype=np.int32) - 1
        if (kept := len(rows := np.flatnonzero(tiers.max(axis=1) > 0))) < self.n_neighbors:
            raise InputError(
                f"n_neighbors is {self.n_neighbors:,}, but of {counted(len(ranks), 'sample')} only {kept:,} "
                "put one label above another."
            )
        search = NearestNeighbors(metric=self.metric, metric_params=self.metric_params, n_jobs=self.n_jobs)
        self._search, self._tiers, self._is_frame = search.fit(features[rows]), tiers[rows], isinstance(y, pd.DataFrame)
        table = pd.DataFrame(ranks[rows])
        borda = (table.rank(axis=1, ascending=False) - table.rank(axis=1)).sum().to_numpy()
        self._overall = inverse(np.argsort(-borda, kind="stable"))
        self.labels_, self.n_samples_fit_ = labels, kept
        return self

    def predict(self, X: Any) -> Codes | pd.DataFrame:
        """Each label's rank, from 1 and without ties: as a DataFrame if the training ranks were one."""
        if self.model == "mallows":
            places = np.concatenate([fits.centre for fits in self._mallows(X)])
        else:
            scores = self._log_worths(X).round(6)  # or rounding errors would order the labels that are equal
            places = inverse(np.lexsort((np.broadcast_to(self._overall, scores.shape), -scores)))
        if not self._is_frame:
            return places + 1
        return pd.DataFrame(places + 1, X.index if isinstance(X, pd.DataFrame) else None, self.labels_)

    def predict_distributions(self, X: Any) -> list[Distribution]:
        """Each row's local fit, which gives the chance of any ranking, pair or top label."""
        if self.model != "mallows":
            return [PlackettLuceDistribution(pd.Series(scores, self.labels_)) for scores in self._log_worths(X)]
        return [
            MallowsDistribution(pd.Series(centre + 1, self.labels_), theta)
            for fits in self._mallows(X)
            for centre, theta in zip(fits.centre, fits.theta.tolist(), strict=True)
        ]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean Kendall tau between the predictions and these ranks. See :func:`kendall_tau`."""
        return kendall_tau(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def _check_options(self, n_labels: int) -> None:
        whole_number(self.n_neighbors, "n_neighbors", least=1)
        one_of(self.model or "", "The model", ("mallows", "plackett-luce"))
        if not callable(self.weights):
            one_of(str(self.weights), "weights, unless it is a function,", ("uniform", "distance", "linear"))
        number(self.prior, "The prior", least=1e-4, most=100)
        if self.metric == "precomputed":
            raise InputError("LabelRanker takes features, not precomputed distances. The metric may be a function.")
        if self.model == "mallows":
            refuse_past(MAX_MALLOWS_LABELS, n_labels, "A local Mallows fit", 'model="plackett-luce" takes any number.')

    def _neighbourhoods(self, X: Any) -> Iterator[tuple[Codes, Floats]]:
        """For a batch of rows at a time: their neighbours' tiers and weights."""
        check_is_fitted(self)
        self._check_options(len(self.labels_))
        features = validate_data(self, X, accept_sparse="csr", reset=False)
        distance, neighbour = self._search.kneighbors(features, self.n_neighbors)
        weight = self._weights_at(distance.astype(float))
        for rows in slices(len(weight), max(PAIRS_AT_A_TIME // (self.n_neighbors * len(self.labels_) ** 2), 1)):
            progress.info("Predicting rankings: %d of %d", rows.start, len(weight))
            yield self._tiers[neighbour[rows]], weight[rows]

    def _weights_at(self, distance: Floats) -> Floats:
        nearest, furthest, ones = distance[:, :1], distance[:, -1:], np.ones(distance.shape)
        if self.weights == "distance":  # as in scikit-learn, neighbours at distance 0 take all the weight
            return np.divide(nearest, distance, out=ones, where=distance > 0)
        if self.weights == "linear":
            return np.divide(furthest - distance, furthest - nearest, out=ones, where=furthest > nearest)
        if not callable(self.weights):
            return ones
        fault = "The function for weights must give a finite number, 0 or more, for each distance."
        weight = _checked_weights(self.weights(distance), distance.shape, fault)
        if not weight.any(axis=1).all():
            raise InputError(
                f"The function for weights gave 0 to every neighbour of row {weight.any(axis=1).argmin()}."
            )
        return np.asarray(weight / weight.max(axis=1, keepdims=True))

    def _log_worths(self, X: Any) -> Floats:
        return np.concatenate([local_log_worths(*batch, self.prior) for batch in self._neighbourhoods(X)])

    def _mallows(self, X: Any) -> list[LocalMallows]:
        found = [local_mallows(*batch, self.prior, self._overall) for batch in self._neighbourhoods(X)]
        if unproven := sum(int((~fits.is_proven).sum()) for fits in found):
            message = (
                f"For {counted(unproven, 'row')} the centre is the best found in {SECONDS_FOR_A_CYCLE:g} seconds, "
                'and is not proven. model="plackett-luce" needs no search.'
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return found


def kendall_tau(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The mean over rows of Kendall's tau-b, on the labels that both tables rank.

    Rows are matched by position, and the columns of two DataFrames by label.
    A row of ``y_true`` that orders none of those is left out. A prediction that ties them all scores 0.
    """
    (labels, true), (predicted_labels, predicted) = _table_of(y_true), _table_of(y_pred)
    if isinstance(y_true, pd.DataFrame) and isinstance(y_pred, pd.DataFrame):
        if len(odd := labels.symmetric_difference(predicted_labels, sort=False)):
            raise InputError(f"The true and the predicted ranks differ in these labels: {listed(odd)}.")
        predicted = predicted[:, predicted_labels.get_indexer(labels)]
    if true.shape != predicted.shape:
        raise InputError(f"The true ranks have the shape {true.shape}, but the predicted ones {predicted.shape}.")
    fault = "sample_weight needs a finite number, 0 or more, for each row."
    weight = np.ones(len(true)) if sample_weight is None else _checked_weights(sample_weight, (len(true),), fault)
    sums = np.zeros((3, len(true)))
    for label in range(1, len(labels)):
        one, other = (np.sign(table[:, :label] - table[:, [label]]) for table in (true, predicted))
        sums += np.where(np.isnan(one + other), 0, [one * other, one**2, other**2]).sum(axis=2)
    agreement, true_pairs, predicted_pairs = sums
    if not (weight := weight * (true_pairs > 0)).any():
        raise InputError("No row of the true ranks puts one label above another, so there is nothing to score.")
    return float(np.average(agreement / np.sqrt(np.maximum(true_pairs * predicted_pairs, 1)), weights=weight))


def _checked_weights(given: Any, shape: tuple[int, ...], fault: str) -> Floats:
    try:
        weight = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(fault) from None
    if weight.shape != shape or not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError(fault)
    return weight


def _table_of(y: Any) -> tuple[pd.Index, Floats]:
    """The labels and the ranks."""
    try:
        cells = y.to_numpy(dtype=float, na_value=np.nan) if isinstance(y, pd.DataFrame) else np.asarray(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must be a table of numbers, each the rank of its column's label or NaN: {quoted(error)}."
        ) from None
    if cells.ndim != 2 or cells.shape[1] < 2:
        raise InputError(f"y needs a column of ranks for each of two or more labels, but has the shape {cells.shape}.")
    labels = y.columns if isinstance(y, pd.DataFrame) else pd.RangeIndex(cells.shape[1])
    if labels.has_duplicates:
        raise InputError(
            f"These labels head more than one column of y: {listed(labels[labels.duplicated()].unique())}."
        )
    return labels, check_array(cells, ensure_all_finite="allow-nan", input_name="y")
