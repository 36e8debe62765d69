"""Finds users' code by import path, and packs it for workers that cannot import it.

This is the one module that edits `sys.modules`. A file beside a study must be read again once it
is edited, and yet a module that the user holds must stay as it is. `importlib.reload` would change
that module in place. A module made from a spec would still get the old versions of the files that
it imports, since every `import` statement looks in `sys.modules` first. So `Importer` hides the
outdated modules there while it works, and puts them back afterwards.
"""

import contextlib
import importlib
import io
import os
import pickle
import pkgutil
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from ..errors import InputError, describe_error
from ..store.kept_files import is_kept

# The keys under which a table of a study file may hold an import path, or such a table.
KEYS_OF_CODE = ("estimator", "function", "splitter", "search", "cv")


@cache
def _site_folders() -> tuple[str, ...]:
    roots = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return tuple(os.path.realpath(root) + os.sep for root in roots)


_real_folder = cache(os.path.realpath)  # thousands of modules lie in a few hundred


@cache
def _is_on_site(file: str) -> bool:
    """Tell whether a file is in the standard library or in site-packages."""
    if os.path.islink(file):
        path = os.path.realpath(file)
    else:
        path = _real_folder(os.path.dirname(file)) + os.sep
    return "site-packages" in path.split(os.sep) or path.startswith(_site_folders())


@cache
def _installed_names(root: Path, modified: int) -> set[str]:
    """List what pip put directly into `root`, as with `--target`. `modified` renews the cache."""
    # importlib.metadata would also count the .egg-info of the user's own checkout.
    names = set()
    for record in root.glob("*.dist-info/RECORD"):
        for line in record.read_text(encoding="utf-8").splitlines():
            names.add(re.split("[/,]", line)[0])
    return names


def _install_folder(name: str, file: str) -> Path | None:
    """Find the folder outside site-packages into which a module's package was installed, if any."""
    root, entry = _top_of_package(name, file)
    with contextlib.suppress(OSError):
        if entry in _installed_names(root, root.stat().st_mtime_ns):
            return root
    return None


@cache
def _top_of_package(name: str, file: str) -> tuple[Path, str]:
    """Give the folder from which a module was imported, and its package's entry there."""
    path = Path(file).absolute()
    top = path.parent if path.stem == "__init__" else path
    for _ in range(name.count(".")):
        top = top.parent
    return top.parent, top.name


def _file_of(module: ModuleType | None) -> str | None:
    # Through __dict__, so that a lazy module is not made to load.
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


def is_users_file(name: str, file: str) -> bool:
    return not (
        _package_of(name) == "fansbench" or _is_on_site(file) or _install_folder(name, file)
    )


def is_users_module(name: str | None) -> bool:
    """Tell whether a module is a script, a notebook or a loose file, and no installed package."""
    if name is None:
        return False
    if name == "__main__" or name not in sys.modules:
        return True
    module = sys.modules[name]
    file = _file_of(module)
    # A package may list a module under a second name, which says nothing of where its file is.
    return file is not None and is_users_file(vars(module).get("__name__", name), file)


_SEEN_ON_SITE: dict[str, ModuleType] = {}  # thousands, and a run asks dozens of times


def _modules_off_site() -> dict[str, ModuleType]:
    """Find the loaded modules whose files lie outside site-packages and the standard library."""
    modules = {}
    for name, module in sys.modules.copy().items():
        if _SEEN_ON_SITE.get(name) is module:
            continue
        file = _file_of(module)
        if file and _is_on_site(file):
            _SEEN_ON_SITE[name] = module
        elif file:
            modules[name] = module
    return modules


def package_folders() -> list[str]:
    """List the folders of the loaded packages that a worker's Python may not find by itself."""
    modules = _modules_off_site()
    folders = [_install_folder(name, str(module.__file__)) for name, module in modules.items()]
    return [str(folder) for folder in dict.fromkeys(folders) if folder]


def is_import_path(name: Any) -> bool:
    return isinstance(name, str) and (":" in name or "." in name)


def _package_of(name: str) -> str:
    return name.partition(".")[0]


class _FirstSeen(NamedTuple):
    """What was true of a module when an importer first saw it loaded."""

    stamp: tuple[int, int] | None
    imported_by_us: bool


_FIRST_SEEN: WeakKeyDictionary[ModuleType, _FirstSeen] = WeakKeyDictionary()


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


# The classes and functions of modules that `sys.modules` does not hold, and where each is from.
PRIVATE_DEFINITIONS: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def note_definitions(module: ModuleType) -> None:
    """Remember where the definitions of a private copy of a module are from."""
    origin = {key: vars(module).get(key) for key in ("__name__", "__file__", "__package__")}
    for name, value in vars(module).items():
        is_definition = isinstance(value, type | FunctionType) and value.__name__ == name
        if is_definition and value.__module__ == module.__name__:
            PRIVATE_DEFINITIONS[value] = origin


@contextlib.contextmanager
def kept_code_first(folder: Path) -> Iterator[None]:
    """Let the code that a run folder keeps come before any namesake. Other folders are left out."""
    if not is_kept(folder):
        yield
        return
    writes_no_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # a compiled file would hold its absolute path
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes_no_bytecode


class LocatedPath(str):
    """An import path with an importer of its own, as a run folder has several folders of code."""

    importer: "Importer"

    def __new__(cls, path: str, importer: "Importer") -> Self:
        located = super().__new__(cls, path)
        located.importer = importer
        return located

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class Importer:
    """A resolver of "module:name" that looks first in the folder of a study.

    A namesake is a loaded module of the user's that has the name of one in the folder. None is
    ever replaced. If one has been edited since, or is from another folder, the importer reads
    private copies of the folder's modules. With `rereads`, it does so too for one that the user
    imported, which may be of any age.
    """

    def __init__(self, folder: Path, rereads: bool = False) -> None:
        self.folder = folder.resolve()
        self._rereads = rereads
        self._private_copies: dict[str, ModuleType] | None = None

    def resolve(self, path: Any) -> Any:
        if isinstance(path, LocatedPath):
            return path.importer.import_here(str(path))
        return self.import_here(path)

    def import_here(self, path: Any) -> Any:
        if not is_import_path(path):
            raise InputError(f"{path!r} is not an import path of the form 'module:name'.")
        path = path.replace(".py:", ":")
        try:
            with self.searching():
                return pkgutil.resolve_name(path)
        except Exception as error:  # importing runs the user's code
            raise InputError(f"Cannot import {path!r}. {describe_error(error)}") from error

    @contextlib.contextmanager
    def searching(self) -> Iterator[None]:
        """Let imports find the folder's modules as they are on disk."""
        importlib.invalidate_caches()
        sys.path.insert(0, str(self.folder))
        try:
            with kept_code_first(self.folder), self.current_modules():
                yield
        finally:
            sys.path.remove(str(self.folder))

    @contextlib.contextmanager
    def current_modules(self) -> Iterator[None]:
        """Hide the namesakes meanwhile, unless all of them are up to date."""
        loaded = self._namesakes()
        if self._private_copies is None and all(map(self._is_up_to_date, loaded)):
            try:
                yield
            finally:
                self._note_modules(loaded)
            return
        self.forget_namesakes()
        sys.modules.update(self._private_copies or {})
        try:
            yield
        finally:
            self._private_copies = self.forget_namesakes()
            sys.modules.update(loaded)
            for module in self._private_copies.values():
                note_definitions(module)

    def forget_namesakes(self) -> dict[str, ModuleType]:
        """Unload and return the namesakes, so that the next import reads the folder's files."""
        return {name: sys.modules.pop(name) for name in self._namesakes()}

    def has_module(self, name: str) -> bool:
        package = _package_of(name)
        return (self.folder / f"{package}.py").exists() or (self.folder / package).is_dir()

    def is_study_module(self, name: str | None) -> bool:
        """Tell whether a loaded module was read from a file of the user's in the folder."""
        if name is None:
            return False
        with self.current_modules():
            file = _file_of(sys.modules.get(name))
        if file is None or not is_users_file(name, file):
            return False
        return Path(file).parent.resolve().is_relative_to(self.folder)

    def _namesakes(self) -> dict[str, ModuleType]:
        packages = {_package_of(name) for name in _modules_off_site() if is_users_module(name)}
        packages = set(filter(self.has_module, packages - {"__main__"}))
        if not packages:
            return {}
        prefixes = tuple(packages)  # for a quick first test, as the modules are thousands
        return {
            name: module
            for name, module in sys.modules.copy().items()
            if name.startswith(prefixes) and _package_of(name) in packages
        }

    def _note_modules(self, loaded_before: dict[str, ModuleType]) -> None:
        for name, module in self._namesakes().items():
            file = _file_of(module)
            if file and module not in _FIRST_SEEN:
                _FIRST_SEEN[module] = _FirstSeen(_stamp(file), name not in loaded_before)

    def _is_up_to_date(self, name: str) -> bool:
        module = sys.modules[name]
        file = _file_of(module)
        if file is None:  # a namespace package has no code
            return True
        as_package = self.folder.joinpath(*name.split("."))
        places = (as_package, as_package.parent)
        parent = Path(file).parent
        if parent not in places and parent.resolve() not in map(Path.resolve, places):
            return False
        seen = _FIRST_SEEN.get(module)
        if self._rereads and not (seen and seen.imported_by_us):
            return False
        return seen is None or seen.stamp == _stamp(file)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A ufunc such as SciPy's expit does not know its module. The C pickler takes the first
        # that holds it, which is the user's script under its alias `__mp_main__`. The search in
        # Python passes over the script.
        if isinstance(value, np.ufunc):
            module = pickle.whichmodule(value, value.__name__)  # type: ignore[attr-defined]
            if module != "__main__":
                return pkgutil.resolve_name, (f"{module}:{value.__name__}",)
        return super().reducer_override(value)


def pack(value: Any, buffer_callback: Callable[[pickle.PickleBuffer], Any] | None = None) -> bytes:
    """Pickle a value, with the code of the user's own modules inside."""
    modules = _modules_to_pack()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        packed = io.BytesIO()
        _Pickler(packed, buffer_callback=buffer_callback).dump(value)
        return packed.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> dict[str, ModuleType]:
    return {name: module for name, module in _modules_off_site().items() if is_users_module(name)}


def compiled_packages() -> set[str]:
    """Name the user's packages with compiled parts, which can only be imported where they are."""
    files = {name: str(module.__file__) for name, module in _users_modules().items()}
    return {_package_of(name) for name, file in files.items() if not file.endswith(".py")}


def _modules_to_pack() -> list[ModuleType]:
    skipped = {"__main__", "__mp_main__"} | cloudpickle.list_registry_pickle_by_value()
    skipped |= compiled_packages()
    return [
        module
        for name, module in _users_modules().items()
        if name == module.__name__ and name not in skipped and _package_of(name) not in skipped
    ]
