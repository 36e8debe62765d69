"""Lines and text, as SVG and as PDF.

A report has a figure for every data set. matplotlib takes a second for each, and this a hundredth.
"""

import html
import zlib
from functools import cache
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath, text_to_path

_EM = 1000
_DASHES = {"-": "", "--": "4 2.5", ":": "0.5 2.5"}


@cache
def _glyph(character: str) -> tuple[float, str]:
    """Its advance in ems, and its outline as PDF operators. Outlines need no embedded font."""
    font, text = FontProperties(size=_EM), character.replace("$", r"\$")
    around, bars = (
        text_to_path.get_text_width_height_descent(each, font, ismath=False)[0]
        for each in (f"|{character}|", "||")
    )
    outline: Any = (
        Path(np.empty((0, 2))) if character.isspace() else TextPath((0, 0), text, prop=font)
    )
    operators = []
    for curve, code in outline.iter_bezier():
        points = curve.control_points
        if code == Path.CURVE3:  # PDF has only cubic curves
            points = (points[[0, 0, 2, 2]] + 2 * points[[0, 1, 1, 2]]) / 3
        name = "m" if code == Path.MOVETO else "c" if len(points) == 4 else "l"
        operators += [*(f"{each:.0f}" for each in points[int(name != "m") :].flat), name]
    return (around - bars) / _EM, " ".join([*operators, "f"] if operators else [])


def text_width(text: str, size: float) -> float:
    return size * sum(_glyph(each)[0] for each in text)


class Canvas:
    """In points, from the bottom left."""

    def __init__(self, width: float, height: float) -> None:
        self._width, self._height = round(width), round(height)
        self._svg: list[str] = []
        self._pdf: list[str] = ["1 J 1 j"]

    def line(self, x: Any, y: Any, color: str = "k", width: float = 0.7, dashes: str = "-") -> None:
        """One of no length is a dot."""
        points = np.column_stack(np.broadcast_arrays(x, y))
        if len(points) > 20:
            (path := Path(points)).simplify_threshold = 0.15
            path.should_simplify = True
            points = np.asarray(path.cleaned(simplify=True).vertices)[:-1]
        first, *rest = (f"{x:.1f} {y:.1f}" for x, y in points.tolist())
        self._svg.append(
            f'<path d="M{first} {" ".join(rest)}" stroke="{to_hex(color)}" stroke-width="{width}" '
            f'stroke-dasharray="{_DASHES[dashes] or "none"}"/>'
        )
        colour = "{:.2f} {:.2f} {:.2f} RG".format(*to_rgb(color))
        self._pdf.append(
            f"{colour} {width} w [{_DASHES[dashes]}] 0 d {first} m {' l '.join(rest)} l S"
        )

    def text(
        self, x: float, y: float, text: str, size: float, align: float = 0.5, upright: bool = False
    ) -> None:
        """`align` is the share of it that lies before the point, which is on its baseline."""
        text = "".join(each if each.isprintable() else " " for each in text)
        anchor, (cos, sin) = (
            {0: "start", 0.5: "middle", 1: "end"}[align],
            (0, 1) if upright else (1, 0),
        )
        self._svg.append(
            f'<text transform="matrix({cos} {sin} {sin} {-cos} {x:.1f} {y:.1f})" fill="#000" '
            f'font-size="{size}" text-anchor="{anchor}">{html.escape(text)}</text>'
        )
        a, b, start = cos * size / _EM, sin * size / _EM, -align * text_width(text, _EM)
        glyphs = (f"{path} 1 0 0 1 {step * _EM:.0f} 0 cm" for step, path in map(_glyph, text))
        placed = f"{a:g} {b:g} {-b:g} {a:g} {x:.1f} {y:.1f} cm 1 0 0 1 {start:.0f} 0 cm"
        self._pdf.append(f"q {placed} {' '.join(glyphs)} Q")

    def svg(self) -> bytes:
        width, height = self._width, self._height
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif">'
            f'<g transform="matrix(1 0 0 -1 0 {height})" fill="none" stroke-linecap="round" '
            f'stroke-linejoin="round">{"".join(self._svg)}</g></svg>'
        ).encode()

    def pdf(self) -> bytes:
        stream = zlib.compress("\n".join(self._pdf).encode())
        box = b"/MediaBox [0 0 %d %d]" % (self._width, self._height)
        objects = [
            b"<< /Type /Catalog /Pages 2 0 R >>",
            b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
            b"<< /Type /Page /Parent 2 0 R %s /Resources << >> /Contents 4 0 R >>" % box,
            b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
        content, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
        for number, each in enumerate(objects, 1):
            table += b"%010d 00000 n \n" % len(content)
            content += b"%d 0 obj\n%s\nendobj\n" % (number, each)
        end = b"trailer\n<< /Size 5 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % len(content)
        return content + table + end
