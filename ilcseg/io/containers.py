"""Tells whether a video file has all the bytes that its container states.

Each of these formats is a row of parts, and each part begins with its length.
"""

from collections.abc import Callable
from pathlib import Path

MP4_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".3gp"})


def is_cut_short(path: Path) -> bool:
    """False also for a format or a recording that states no length."""
    length_of = _LENGTHS.get(path.suffix.lower())
    size, place = path.stat().st_size, 0
    with path.open("rb") as file:
        while length_of and place < size:
            file.seek(place)
            if not (length := length_of(file.read(16))):
                break
            place += length
    return place > size


def _box(head: bytes) -> int:
    if not head[4:8].isalpha():
        return 0
    length = int.from_bytes(head[:4])
    return int.from_bytes(head[8:]) if length == 1 else length


def _riff(head: bytes) -> int:
    return 8 + int.from_bytes(head[4:8], "little") if head.startswith(b"RIFF") else 0


def _matroska(head: bytes) -> int:
    if head[:4] not in (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67") or not head[4:]:
        return 0
    # The length's leading zeros give its own width, and all ones stand for "unknown".
    width = 9 - head[4].bit_length()
    ones = (1 << 7 * width) - 1
    length = int.from_bytes(head[4 : 4 + width]) & ones
    return 0 if length == ones else 4 + width + length


_LENGTHS: dict[str, Callable[[bytes], int]] = {
    **dict.fromkeys(MP4_SUFFIXES, _box),
    ".avi": _riff,
    ".mkv": _matroska,
    ".webm": _matroska,
}
