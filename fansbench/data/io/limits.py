"""Limits the size of a file and of its table. Each is checked before its memory is taken."""

from ...errors import InputError

MAX_BYTES = 8 * 10**9
MAX_CELLS = 2 * 10**9
MAX_SPARSE_CELLS = 250 * 10**6  # lower, since a file of a few bytes can ask for them

# Tables pack to a third or a tenth. A file that packs far better is refused sooner.
_MAX_PACKING_RATIO = 100
_BYTES_AT_ANY_RATIO = 10**9


def check_bytes(unpacked: int, packed: int) -> None:
    """Refuse a file of `packed` bytes that holds too many."""
    if unpacked > MAX_BYTES:
        raise InputError(f"It holds more than the limit of {MAX_BYTES / 1e9:g} GB.")
    if unpacked > max(_BYTES_AT_ANY_RATIO, _MAX_PACKING_RATIO * packed):
        raise InputError(
            f"It unpacks to over {_BYTES_AT_ANY_RATIO / 1e9:g} GB and over {_MAX_PACKING_RATIO} "
            "times its size, which is the limit for a compressed file."
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns pass the limit of {MAX_CELLS:,} cells."
        )


def check_sparse_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_SPARSE_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} features pass the limit of {MAX_SPARSE_CELLS:,} values "
            "for a sparse file, as the data is held dense."
        )
