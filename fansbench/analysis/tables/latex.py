"""Tables for booktabs and pdflatex, in the largest setting that fits the page of `article`."""

import re
import unicodedata
from typing import NamedTuple

from .table import Entry, Table

_WIDTH, _HEIGHT = 330, 470  # points: the text's, less an indent or a caption
_FLOAT = r"\begin{table}" "\n" r"\centering\setlength{\belowcaptionskip}{4pt}"
_TEXT = {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{character: f"\\{character}" for character in "&%$#_{}"},
}
_MATHEMATICS = {
    **{"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "±": r"\pm", "×": r"\times"},
    **{"−": "-", "∞": r"\infty", "√": r"\surd", "→": r"\rightarrow", "←": r"\leftarrow"},
    **{"∈": r"\in", "∑": r"\sum", "†": r"\dagger", "∆": r"\Delta"},
    **{"\N{TILDE OPERATOR}": r"\sim", "\N{SCRIPT SMALL L}": r"\ell"},
}
_GREEK_CAPITALS = [
    "Gamma",
    "Delta",
    "Theta",
    "Lambda",
    "Xi",
    "Pi",
    "Sigma",
    "Upsilon",
    "Phi",
    "Psi",
    "Omega",
]
_LATIN_END = 0x17F  # pdflatex sets the letters up to here by itself
_IN_T1, _NOT_IN_T1, _PUNCTUATION = "ąĄęĘįĮųŲđĐðÐþÞŋŊ«»„", "ħĦŧŦĸŀĿ\u0149", "–—“”…€\u2018\u2019"
# In points at a size of 10, by Computer Modern. Other capitals have 7.4, and the rest 5.2.
_WIDTHS = {
    **dict.fromkeys("iljf.,:;'I- ", 3.1),
    **dict.fromkeys("()rst", 3.9),
    **dict.fromkeys("0123456789aceogz", 5.0),
    **dict.fromkeys("mwMW%<>=+≥≤−", 8.5),
}


class _Setting(NamedTuple):
    size: str
    scale: float  # of widths
    line: float  # its height
    padding: int
    breaks: bool = True  # long names
    stacks: bool = False  # each spread below its mean


_SETTINGS = (
    _Setting("", 1, 12, 6, breaks=False),
    _Setting(r"\small", 0.925, 11, 4),
    _Setting(r"\footnotesize", 0.85, 9.5, 3),
    _Setting(r"\footnotesize", 0.85, 9.5, 3, stacks=True),
    _Setting(r"\scriptsize", 0.8, 8, 2, stacks=True),
)


def escape(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(_character, text)).replace("--", "-{}-")


def _character(character: str) -> str:
    if character.isascii():
        return _TEXT.get(character, character)
    if character in _MATHEMATICS:
        return f"${_MATHEMATICS[character]}$"
    kind, plain = unicodedata.decomposition(character), unicodedata.normalize("NFKC", character)
    if kind.startswith(("<super>", "<sub>")) and plain.replace("−", "-").isascii():
        return f"${'^' if 'super' in kind else '_'}{{{plain.replace('−', '-')}}}$"
    if greek := re.fullmatch(
        r"GREEK (\w+) LETTER (?:FINAL )?(\w+)", unicodedata.name(plain[0], "")
    ):
        name = greek[2].replace("LAMDA", "LAMBDA")
        if greek[1] == "SMALL":
            return "o" if name == "OMICRON" else f"$\\{name.lower()}$"
        alike = {"ETA": "H", "RHO": "P", "CHI": "X"}.get(name, name[0])
        return f"$\\{name.title()}$" if name.title() in _GREEK_CAPITALS else alike
    return character


def _lines(cell: object, setting: _Setting, longest: int) -> list[str]:
    """Breaks a name after a space, hyphen or underscore, or before a capital."""
    if isinstance(cell, Entry):
        stacked = setting.stacks and cell.spread
        return (
            [cell.value, f"({cell.spread})"] if stacked else [str(Entry(cell.value, cell.spread))]
        )
    lines = [""]
    for word in re.split(r"(?<=\S[ _/-])|(?<=[a-z])(?=[A-Z][a-z])", " ".join(str(cell).split())):
        if setting.breaks and lines[-1] and len((lines[-1] + word).strip()) > longest:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _width(line: str) -> float:
    return sum(_WIDTHS.get(each, 7.4 if each.isupper() else 5.4) for each in line)


class _Layout(NamedTuple):
    setting: _Setting
    lines: list[list[list[str]]]  # of every cell, with the header first
    spare: float  # of the width
    pages: int


def _lay_out(table: Table, setting: _Setting) -> _Layout:
    longest = 14 if setting.stacks else 20
    rows = [[_lines(name, setting, 8) for name in table.cells.columns]]
    rows += [[_lines(cell, setting, longest) for cell in row] for row in table.cells.to_numpy()]
    bold = 2.5 * table.floats
    widths = (
        max(_width(line) + bold * (i > 0) for i, lines in enumerate(column) for line in lines)
        for column in zip(*rows, strict=True)
    )
    spare = _WIDTH - sum(each * setting.scale + 2 * setting.padding for each in widths)
    header, *body = (setting.line * max(map(len, row)) + 2 * setting.stacks for row in rows)
    return _Layout(setting, rows, spare, int(sum(body) // (_HEIGHT - header)) + 1)


def _best_layout(table: Table) -> _Layout:
    """The largest that is narrow enough, or a smaller one if that makes a float of one page."""
    if not (table.narrowed or table.floats):
        return _lay_out(table, _SETTINGS[0])._replace(spare=0)
    fitting = None
    for setting in _SETTINGS:
        if (layout := _lay_out(table, setting)).spare >= 0:
            if layout.pages == 1 or not table.floats:
                return layout
            fitting = fitting or layout
    return fitting or layout


def _cell(cell: object, lines: list[str], place: str, signs: bool) -> str:
    """`place` is how several lines are aligned, down and across."""
    lines = list(map(escape, lines))
    if signs:
        lines = [re.sub(r"^-(?=\d|inf)", "$-$", "--" if each == "-" else each) for each in lines]
    if isinstance(cell, Entry):
        if cell.is_best:
            value, _, rest = lines[0].partition(" ")
            lines[0] = f"\\textbf{{{value}}} {rest}".strip()
        if marks := "".join(_MATHEMATICS.get(each, each) for each in cell.mark):
            lines[0] += f"\\rlap{{$^{{{marks}}}$}}"
    joined = r"\\".join(lines)
    return joined if len(lines) == 1 else f"\\stack {place}{{{joined}}}"


def to_latex(table: Table) -> str:
    setting, laid_out, spare, pages = _best_layout(table)
    padding = min(6, setting.padding + max(0, int(spare / 2 / max(1, table.cells.shape[1]))))
    sides = "".join("l" if j < table.labels else "r" for j in range(table.cells.shape[1]))
    header, *rows = (
        " & ".join(
            _cell(cell, lines, "bt"[i > 0] + side, table.floats)
            for cell, lines, side in zip(row, cells, sides, strict=True)
        )
        + (r" \\[2pt]" if setting.stacks and i else r" \\")
        for i, (row, cells) in enumerate(
            zip([table.cells.columns, *table.cells.to_numpy()], laid_out, strict=True)
        )
    )
    if table.footer:
        rows[-table.footer] = f"\\midrule\n{rows[-table.footer]}"

    def tabular(rows: list[str]) -> str:
        lines = [f"\\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *rows]
        text = "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
        return (
            text if setting is _SETTINGS[0] else _narrowed(text, setting.size, padding, spare < 0)
        )

    if not table.floats:
        return _with_advice(f"% {' '.join(table.caption.split())}\n{tabular(rows)}")
    size, floats = max(1, -(-len(rows) // pages)), []
    for start in range(0, max(1, len(rows)), size):
        caption = "Continued" if start else escape(table.caption)
        top = f"{_FLOAT}\n\\caption{{{caption}.}}"
        floats.append(f"{top}\n{tabular(rows[start : start + size])}\n\\end{{table}}")
    return _with_advice("\n\n".join(floats))


def _narrowed(tabular: str, size: str, padding: int, shrinks: bool) -> str:
    start = f"{{{size}\\setlength{{\\tabcolsep}}{{{padding}pt}}%\n"
    if r"\stack " in tabular:
        start += "\\def\\stack#1#2#3{\\begin{tabular}[#1]{@{}#2@{}}#3\\end{tabular}}%\n"
    if shrinks:
        tabular = f"\\resizebox{{\\linewidth}}{{!}}{{% needs \\usepackage{{graphicx}}\n{tabular}}}"
    return f"{start}{tabular}}}"


def _with_advice(text: str) -> str:
    used = {c for line in text.splitlines() if not line.startswith("%") for c in line}
    if any(ord(c) > _LATIN_END or c in _NOT_IN_T1 for c in used - set(_IN_T1 + _PUNCTUATION)):
        return f"{text}\n% Some of these characters need XeLaTeX or LuaLaTeX, and a font."
    return text + "\n% This needs \\usepackage[T1]{fontenc}." * bool(used & set(_IN_T1))
