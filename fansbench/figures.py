"""What all figures share. They never touch pyplot, so they need no screen."""

import io
import math
import re
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_PATH = re.compile(rb'<path d="[^"]*"')


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure although pyplot was never imported."""
        return to_png(self)


def to_png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=120)
    return buffer.getvalue()


def to_vector(figure: Figure) -> tuple[bytes, bytes]:
    """As SVG and as PDF. Text stays text, and journals refuse matplotlib's usual Type 3 fonts."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "pdf.fonttype": 42}
    settings["font.sans-serif"] = rcParams["font.sans-serif"][:3]  # each text lists them all
    with rc_context(settings):
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return _PATH.sub(_shortened, svg.getvalue()), pdf.getvalue()


def _shortened(path: re.Match[bytes]) -> bytes:
    """A hundredth of a point is exact enough."""
    return re.sub(rb"(\.\d\d)\d+", rb"\1", path[0]).replace(b" \nL ", b"L")


def look(method: int, line: str | None = None) -> dict[str, Any]:
    """A method looks the same in every figure, and unlike the next 29."""
    line = ("-", "--", ":")[method // 10 % 3] if line is None else line
    return {
        "color": f"C{method % 10}",
        "marker": "osD^vP*X"[method % 8],
        "ls": line,
        "lw": 1.2,
        "ms": 4.5,
    }


def blank(width: float, height: float, layout: Any = "constrained") -> Figure:
    return _Figure(figsize=(width, height), layout=layout)


def panels(count: int, *, share_y: bool = False, height: float = 3.1) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = blank(3.0 + 2.6 * columns, 0.5 + height * rows)
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(color="0.92")
        axis.set_axisbelow(True)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def literal(text: object) -> str:
    """A user's text, which matplotlib would read as mathematics between dollar signs."""
    return str(text).replace("$", r"\$")
