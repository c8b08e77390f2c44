"""A fit, or several side by side, in each format."""

from typing import Any

import numpy as np
import pandas as pd

from rankopt.fitting import FitComparison
from rankopt.models.probabilistic.distribution import Parameters
from rankopt.models.probabilistic.fit import Fit
from rankopt.output.formats import Output
from rankopt.output.rankings import ranking_output
from rankopt.output.text import aligned, printable

#: A table of parameters that are not by item is cut off here. JSON holds all.
MOST_ROWS_SHOWN = 40


def fit_output(fit: Fit, top: int | None = None) -> Output:
    """The ranking, with each parameter by item as a further column. The other parameters follow the table."""
    errors, ranking = fit.standard_errors, fit.ranking.with_notes(*fit.uncertainty.notes)
    columns: dict[str, Any] = {}
    for name, values in fit.parameters.items():
        if isinstance(values, pd.Series) and _is_by_item(values):
            is_score = np.allclose(values, ranking.scores[values.index], rtol=0, atol=1e-9)
            columns |= {} if is_score else {name: values}
            columns |= {"se" if is_score else f"{name}_se": errors[name]} if name in errors else {}
    if columns:
        ranking = ranking.with_columns(pd.DataFrame(columns))
    shown = ranking_output(ranking, top)
    others = _other_parameters(fit)

    def table() -> str:
        heading, rest = shown.table().split("\n", 1)
        return "\n".join([heading, _summary(fit), rest.rstrip("\n"), *others]) + "\n"

    headings = (*shown.headings, _summary(fit), *filter(None, others))
    return Output(table, shown.frame, lambda: shown.document() | _document(fit), ranking.notes, headings)


def fit_comparison_output(comparison: FitComparison) -> Output:
    frame = comparison.table.reset_index()

    def table() -> str:
        shown = frame if frame["observed"].nunique() > 1 else frame.drop(columns="observed")
        cells = {str(name): [_figure(cell, ",.3f") for cell in column] for name, column in shown.items()}
        return "\n".join(aligned(cells, left=["model", "observed"])) + "\n"

    def document() -> dict[str, Any]:
        fits = {label: fit_output(fit).document() for label, fit in comparison.fits.items()}
        held_out = comparison.table.filter(["held_out"])
        models = [{"model": label, **fits[label], **held_out.loc[label].to_dict()} for label in comparison.table.index]
        return {"notes": comparison.notes, "models": models}

    return Output(table, lambda: frame, document, comparison.notes)


def _summary(fit: Fit) -> str:
    error = f" ± {fit.loglik_error:.2g}" if fit.loglik_error else ""
    return (
        f"log-likelihood {fit.loglik:z.3f}{error}, AIC {fit.aic:z.3f}; "
        f"parameters: {fit.n_parameters:,}; {fit.observed}: {fit.n_observations:,.10g}"
    )


def _document(fit: Fit) -> dict[str, Any]:
    names = ("loglik", "loglik_error", "aic", "bic", "n_parameters", "n_observations", "observed")
    figures = {name: getattr(fit, name) for name in names}
    return figures | {"parameters": _plain(fit.parameters), "standard_errors": _plain(fit.standard_errors)}


def _plain(parameters: Parameters) -> dict[str, Any]:
    """Numbers by label become objects, and tables objects of rows."""
    return {
        name: value.to_dict("index")
        if isinstance(value, pd.DataFrame)
        else value.to_dict()
        if isinstance(value, pd.Series)
        else value
        for name, value in parameters.items()
    }


def _other_parameters(fit: Fit) -> list[str]:
    errors, lines = fit.standard_errors, list[str]()
    if single := {name: value for name, value in fit.parameters.items() if np.ndim(value) == 0}:
        columns = {"parameter": list(single), "estimate": [_figure(value) for value in single.values()]}
        if single.keys() & errors.keys():
            columns["se"] = [_figure(errors.get(name, np.nan)) for name in single]
        lines += ["", *aligned(columns, left=["parameter"])]
    for name, values in fit.parameters.items():
        if isinstance(values, pd.DataFrame):
            lines += ["", f"{name}, by {values.index.name} and {values.columns.name}", *_table(values)]
            if isinstance(error := errors.get(name), pd.DataFrame):
                lines += ["", f"Standard errors of {name}", *_table(error)]
        elif isinstance(values, pd.Series) and not _is_by_item(values):
            lines += ["", *_table(pd.DataFrame({name: values} | ({"se": errors[name]} if name in errors else {})))]
    return lines


def _table(frame: pd.DataFrame) -> list[str]:
    shown, key = frame.iloc[:MOST_ROWS_SHOWN, :MOST_ROWS_SHOWN], f"{frame.index.name} "
    cells = {printable(name): [_figure(cell) for cell in column] for name, column in shown.items()}
    cut = ["... and more, which --format json lists"] * (shown.shape != frame.shape)
    return [*aligned({key: shown.index.tolist(), **cells}, left=[key]), *cut]


def _is_by_item(values: pd.Series) -> bool:
    return values.index.name == "item"


def _figure(value: Any, style: str = "z.6f") -> str:
    return str(value) if not isinstance(value, float) else "-" if np.isnan(value) else format(value, style)
