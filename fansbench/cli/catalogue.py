"""The commands that list, print or download what is built in.

Each imports what it needs, so that `template` starts quickly.
"""

from pathlib import Path

from click.exceptions import Exit

from ..errors import unknown

_PACKAGE = Path(__file__).parents[1]


def list_() -> None:
    from ..metrics import built_in
    from ..study.files.loading import BUILT_IN_STUDIES
    from ..study.learners import named

    print("Studies:")
    for name, path in BUILT_IN_STUDIES.items():
        first_line = path.read_text(encoding="utf-8").splitlines()[0]
        print(f"  {name:12} {first_line.removeprefix('# ')}")
    print("Methods:", ", ".join(named.NAMED))
    print("Further metrics:", ", ".join(built_in.NAMED), "and scikit-learn's scorer names")
    print("Templates:", ", ".join(_templates()))


def fetch(study: list[str]) -> None:
    from ..data.io import uci
    from ..study.data.sources import FixedSource
    from ..study.files.loading import load_study

    if not study:
        for name in uci.FILES:
            print(*uci.fetch(name), sep="\n")
        return
    design = load_study(study)
    for label, source in design.sources.items():
        if isinstance(source, FixedSource):
            print(f"{label or source.name}: {len(source.table.y):,} rows")
    if design.unread:
        raise Exit(1)


def _templates() -> dict[str, Path]:
    # A wheel has the profiles inside the package, and a checkout beside it.
    profiles = sorted(_PACKAGE.glob("clusters/*")) or sorted(_PACKAGE.parent.glob("clusters/*"))
    return {"study": _PACKAGE / "study/template.toml"} | {path.stem: path for path in profiles}


def template(name: str) -> None:
    templates = _templates()
    if name.lower() not in templates:
        raise unknown("template", name, templates)
    print(templates[name.lower()].read_text(encoding="utf-8"), end="")
