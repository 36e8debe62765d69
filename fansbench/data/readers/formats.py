"""Opens a file, and hands it to the reader of its format."""

import io
import re
from pathlib import Path

import charset_normalizer
from pandas.io.common import get_handle

from ...errors import InputError, describe_error
from . import arff, delimited, libsvm, typed, workbook
from .raw import Options, Raw

FORMATS = ("csv", "tsv", "whitespace", "arff", "libsvm", "xlsx", "parquet")
_EXTENSIONS = {"pq": "parquet", "xlsm": "xlsx", "svm": "libsvm", "svmlight": "libsvm"}
_UNREAD = (
    *("xls", "ods", "json", "jsonl", "rds", "rda", "rdata"),
    *("mat", "sav", "dta", "npy", "npz", "pkl"),
)
# A few letters among many digits are too little to choose among all encodings.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_PARQUET_PART = re.compile(r"_(SUCCESS|(common_)?metadata)|[^=]+=.*|(part|[\da-f]{32})[-.]\d.*")


def read(path: Path, options: Options) -> Raw:
    try:
        return (
            typed.read_parquet_folder(path)
            if is_parquet_folder(path)
            else _read_file(path, options)
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from error
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{error}. Give the right --encoding.") from error
    except ImportError as error:
        package = "openpyxl" if "openpyxl" in str(error) else "pyarrow"
        raise InputError(f"This format needs a package: pip install {package}") from error
    except Exception as error:  # each format's library has its own errors
        raise InputError(f"The file cannot be read. {describe_error(error)}") from error


def _kind_of(path: Path) -> str:
    extension = path.suffix.lower().lstrip(".")
    return _EXTENSIONS.get(extension, extension)


def is_parquet_folder(path: Path) -> bool:
    """One table in parts, as Spark, Dask or pyarrow write it, and no folder of data sets."""
    if not path.is_dir() or _kind_of(path) == "parquet":
        return path.is_dir()
    parts = [each.name for each in path.iterdir() if not each.name.startswith(".")]
    return all(map(_PARQUET_PART.fullmatch, parts)) and any(path.rglob("*.parquet"))


def _read_file(path: Path, options: Options) -> Raw:
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        content = opened.handle.read()
        kind = options.file_format or _kind_of(
            Path(path.stem) if opened.compression["method"] else path
        )
    if not content or content.isspace():
        raise InputError("The file is empty.")
    if kind in _UNREAD:
        raise InputError(f".{kind} files are not read. Save it as one of: {', '.join(FORMATS)}.")
    if kind == "parquet":
        return typed.read_parquet(io.BytesIO(content))
    if kind == "xlsx":
        return workbook.read(content, options)
    content, notes = _as_utf8(content, options.encoding)
    if kind == "arff" or (not options.file_format and arff.recognises(content)):
        raw = arff.read(content.decode())
    elif kind == "libsvm" or (kind not in FORMATS and libsvm.recognises(content)):
        raw = libsvm.read(content)
    else:
        sep = options.sep or {"tsv": "tab", "whitespace": " "}.get(options.file_format or "")
        raw = delimited.read(content, options._replace(sep=sep))
    return raw._replace(notes=raw.notes + notes)


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """With plain line ends. It stays bytes, of which pandas needs no second copy."""
    if not encoding:
        found = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=9).best()
        encoding = found.encoding if found else None
        del found  # it holds the whole text
    if encoding and not (content.isascii() and encoding == "ascii"):
        content = content.decode(encoding).removeprefix("\ufeff").encode()
    if not encoding or b"\0" in content:
        raise InputError("The file is not text. Give its --file-format or its --encoding.")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    sure = content.isascii() or encoding.lower().startswith("utf")
    return content, [] if sure else [
        f"Decoded as {encoding}; if names look wrong, give --encoding."
    ]
