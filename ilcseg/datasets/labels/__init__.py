"""Labels that tools export as shapes. Each format is a module that follows `protocol.Format`."""

from functools import lru_cache
from pathlib import Path

from ilcseg.config.data import DataConfig
from ilcseg.datasets.labels import coco, cvat, geojson, labelme, yolo
from ilcseg.datasets.labels.protocol import Format, Options, Page
from ilcseg.errors import InputError
from ilcseg.io.listing import read_start

#: By their `mask_kind`. A file is of the first that recognises it.
FORMATS: dict[str, Format] = {
    "labelme": labelme,
    "geojson": geojson,
    "coco": coco,
    "cvat": cvat,
    "yolo": yolo,
}
_FAULTS = ValueError, LookupError, TypeError, AttributeError, OverflowError, OSError, RecursionError


def options_of(config: DataConfig) -> Options:
    return Options(config.class_field, config.line_width, config.yolo_names)


def kind_of(path: Path) -> str | None:
    """The format that a file is in, if any."""
    kinds = [kind for kind, format in FORMATS.items() if path.suffix.lower() in format.SUFFIXES]
    start = read_start(path) if kinds else b""
    return next((kind for kind in kinds if FORMATS[kind].recognises(start)), None)


def read_pages(path: Path, kind: str, options: Options) -> list[Page]:
    """Any fault of the file is an InputError. The last files stay in memory, for their windows."""
    try:
        state = path.stat()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    return _read(path, kind, options, (state.st_size, state.st_mtime_ns, state.st_ctime_ns))


@lru_cache(maxsize=2)
def _read(path: Path, kind: str, options: Options, state: object) -> list[Page]:
    try:
        return FORMATS[kind].read(path, options)
    except _FAULTS as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(
            f"{path}: not valid {FORMATS[kind].TITLE} ({cause}); export it again"
        ) from None
