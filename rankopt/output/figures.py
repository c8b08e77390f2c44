"""What all of rankopt's plots share. They never touch pyplot, so they need no screen and keep no global state."""

import io
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rankopt.output.files import replace_file
from rankopt.output.text import printable


class NotebookFigure(Figure):
    """A figure that a notebook shows even though pyplot never saw it."""

    def _repr_png_(self) -> bytes:
        return picture(self, "png")


def new_figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure, (axes,) = stacked_figure(width, height, 1)
    return figure, axes


def stacked_figure(width: float, height: float, panels: int) -> tuple[Figure, list[Axes]]:
    """Panels of this size, one below the other."""
    figure = NotebookFigure(figsize=(width, height * panels), layout="constrained")
    for place in range(panels):
        axes = figure.add_subplot(panels, 1, place + 1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
    return figure, figure.axes


def as_text(label: object, longest: int = 40) -> str:
    """A label that matplotlib will not read as mathematics, nor hide from a legend."""
    text = printable(label)
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def picture(figure: Figure, format: str) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=format, dpi=130, metadata={"Software" if format == "png" else "Creator": None})
    return content.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    replace_file(path, picture(figure, path.suffix[1:].lower()))
