"""What all figures share. They never touch pyplot, so they need no screen."""

import io
import math
import re
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_SVG_PATH = re.compile(rb'<path d="[^"]*"')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f]")
_MARKERS = "osD^vP*X"
_LINE_STYLES = (
    "-",
    "--",
    ":",
    "-.",
    (0, (8, 2)),
    (0, (4, 1.5, 1, 1.5, 1, 1.5)),
    (0, (2, 3)),
)


class _NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return to_png(self)


def to_png(figure: Figure) -> bytes:
    return _save(figure, format="png", dpi=120)


def to_svg(figure: Figure) -> bytes:
    """Write a figure as compact SVG, in which text stays text."""
    settings: Any = {
        "svg.fonttype": "none",
        "svg.hashsalt": "",  # the same figure gives the same bytes
        "font.sans-serif": rcParams["font.sans-serif"][:3],  # every text lists them all
    }
    with rc_context(settings):
        svg = _save(figure, format="svg", metadata={"Date": None})
    return _SVG_PATH.sub(_shorten_path, svg)


def _shorten_path(path: re.Match[bytes]) -> bytes:
    """Cut coordinates to a hundredth of a point, which is exact enough."""
    return re.sub(rb"(\.\d\d)\d+", rb"\1", path[0]).replace(b" \nL ", b"L")


def to_pdf(figure: Figure) -> bytes:
    """Write a figure as PDF, without the Type 3 fonts that journals refuse."""
    with rc_context({"pdf.fonttype": 42}):
        return _save(figure, format="pdf", metadata={"CreationDate": None})


def _save(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, **options)
    return buffer.getvalue()


def method_style(position: int, **changes: Any) -> dict[str, Any]:
    """Return the style that a method has in every figure. The first seven differ in grey too."""
    return {
        "color": f"C{position % 10}",
        "marker": _MARKERS[position % len(_MARKERS)],
        "linestyle": _LINE_STYLES[position % len(_LINE_STYLES)],
        "linewidth": 1.2,
        "markersize": 4.5,
        **changes,
    }


def blank(width: float, height: float, layout: Any = "constrained") -> Figure:
    """Make an empty figure, of a size in inches."""
    return _NotebookFigure(figsize=(width, height), layout=layout)


def panels(
    count: int, *, share_y: bool = False, height: float = 3.1, columns: int | None = None
) -> tuple[Figure, list[Axes]]:
    """Make a figure with so many panels, by default three to a row."""
    if columns is None:
        columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = blank(3.0 + 2.6 * columns, 0.5 + height * rows)
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for axis in axes:
        style_panel(axis)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def style_panel(axis: Axes) -> None:
    axis.spines[["top", "right"]].set_visible(False)
    axis.grid(color="0.92")
    axis.set_axisbelow(True)


def literal(text: object) -> str:
    """Protect a user's text, which matplotlib would read as mathematics between dollar signs."""
    printable = _CONTROL_CHARACTER.sub(" ", str(text))  # SVG cannot hold them
    return printable.replace("$", r"\$")
