"""Any result as a table, as CSV, as JSON or as a workbook."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import pandas as pd

from rankopt.errors import quoted
from rankopt.output.text import LABEL_COLUMNS, csv_text, json_text, printable

Format: TypeAlias = Literal["table", "csv", "json", "xlsx"]

#: The version of the JSON. It rises when a key changes its meaning or goes.
FORMAT = 1


@dataclass(frozen=True)
class Output:
    """One result in each of its shapes, of which only the one that is asked for gets built."""

    table: Callable[[], str]
    frame: Callable[[], pd.DataFrame]
    document: Callable[[], dict[str, Any]]
    notes: tuple[str, ...]
    headings: tuple[str, ...] = ()

    def content(self, format: Format) -> str | bytes:
        if format == "xlsx":
            from rankopt.output.workbook import xlsx_bytes

            return xlsx_bytes(
                {"Result": self.frame(), "Notes": pd.DataFrame({"notes": [*self.headings, *self.notes]}, dtype=str)}
            )
        if format == "json":
            return json_text({"format": FORMAT} | self.document())
        return csv_text(self.frame()) if format == "csv" else self.table()


def panels_output(by: str, panels: Mapping[Hashable, Output]) -> Output:
    """One result for each value of the column ``by``."""

    def each_panel(lines: Callable[[Output], tuple[str, ...]]) -> tuple[str, ...]:
        return tuple(f"{by} {quoted(panel)}: {line}" for panel, output in panels.items() for line in lines(output))

    def frame() -> pd.DataFrame:
        frames = {panel: output.frame() for panel, output in panels.items()}
        return pd.concat(frames, names=["panel"]).reset_index("panel").reset_index(drop=True)

    return Output(
        lambda: "\n".join(f"{printable(f'{by}: {panel}')}\n{output.table()}" for panel, output in panels.items()),
        frame,
        lambda: {"by": by, "panels": [{"panel": str(panel)} | output.document() for panel, output in panels.items()]},
        each_panel(lambda output: output.notes),
        each_panel(lambda output: output.headings),
    )


def labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with its labels as text, as JSON gives them."""
    names = frame.columns.intersection(pd.Index(LABEL_COLUMNS))
    return frame.assign(**{name: frame[name].map(str, na_action="ignore") for name in names})
