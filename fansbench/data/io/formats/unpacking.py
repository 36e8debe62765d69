"""Turns a file on disk into its bytes, and those into UTF-8."""

import codecs
import io
import zipfile
from pathlib import Path

import chardet
from pandas.io.common import get_handle, infer_compression

from ....errors import InputError
from ..limits import check_bytes

# A few letters among many digits are too little to choose among all code pages.
CODE_PAGES = ["cp1252", "cp1251", "gb18030"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", *CODE_PAGES]
_CHUNK_BYTES = 2**20


def extension_of(path: Path) -> str:
    """Return the extension of a file's content, in lower case: ".csv" for "a.CSV.gz"."""
    if infer_compression(path, "infer"):
        path = Path(path.stem)
    return path.suffix.lower()


def unpack(path: Path) -> bytes:
    """Read a file, which may be compressed."""
    size = path.stat().st_size
    check_bytes(size, size)
    compression = infer_compression(path, "infer")
    if compression:
        _check_unpacked_size(path, compression)
    with get_handle(path, "rb", compression=compression, is_text=False) as opened:
        return bytes(opened.handle.read())


def _check_unpacked_size(path: Path, compression: str) -> None:
    """Unpack a file into nothing, which is the only way to learn its true size."""
    with (
        path.open("rb") as packed,
        get_handle(packed, "rb", compression=compression, is_text=False) as opened,
    ):
        unpacked = 0
        while chunk := opened.handle.read(_CHUNK_BYTES):
            unpacked += len(chunk)
            check_bytes(unpacked, packed.tell())


def check_archive(content: bytes) -> None:
    """Refuse a format that is a zip file within, if its members are too large."""
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_bytes(sum(member.file_size for member in members), len(content))


def detect_encoding(content: bytes) -> str:
    if content.isascii() and b"\0" not in content:  # chardet takes half as long as parsing does
        return "ascii"
    detected = chardet.detect(
        content, max_bytes=len(content), include_encodings=_ENCODINGS, compat_names=False
    )
    return detected["encoding"] or "utf-8"


def as_utf8(content: bytes, encoding: str) -> bytes:
    """Recode text as UTF-8 with plain line ends. pandas parses bytes without a second copy."""
    is_plain_ascii = encoding in ("ascii", "utf-8") and content.isascii()
    try:
        if not is_plain_ascii:  # recoding holds three copies of the file
            content = content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file is not text in {encoding} ({error}). Give its --file-format or --encoding."
        ) from error
    if b"\0" in content:
        raise InputError("The file is not text. Give its --file-format or its --encoding.")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removeprefix(codecs.BOM_UTF8)
