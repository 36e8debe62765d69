"""What all figures share. They never touch pyplot, so they need no screen."""

import io
import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure although pyplot was never imported."""
        return to_png(self)


def to_png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=120)
    return buffer.getvalue()


def panels(count: int, *, share_y: bool = False, height: float = 3.1) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = _Figure(figsize=(3.0 + 2.6 * columns, 0.5 + height * rows), layout="constrained")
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
