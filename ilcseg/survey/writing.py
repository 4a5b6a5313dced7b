"""Writes the config and the sheet. Each carries a checksum, which tells if someone edited it."""

import os
import sys
import textwrap
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ilcseg.errors import InputError
from ilcseg.io.atomic import atomic
from ilcseg.io.listing import read_text
from ilcseg.io.rasters.photos import opened
from ilcseg.survey.notes import Notes

_HEADER = "# Written by `ilcseg init` (checksum {}). Edit it freely: init then leaves it alone.\n"
_PLAIN_KEYS = (
    *("mask_kind", "masks_drawn", "unpainted", "holdout_by", "holdout_order", "several_masks"),
    *("no_mask", "pages", "empty_planes"),
)


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _is_our_config(path: Path) -> bool:
    header, _, body = read_text(path).partition("\n")
    return header + "\n" == _HEADER.format(_checksum(body.encode()))


def _is_our_sheet(path: Path) -> bool:
    with opened(path) as image:
        return bool(image.info.get("ilcseg") == _checksum(image.tobytes()))


def check_replaceable(config: Path, sheet: Path, overwrite: bool) -> None:
    for path, is_ours in ((config, _is_our_config), (sheet, _is_our_sheet)):
        if path.is_dir():
            raise InputError(f"{path}: is a folder; give -o a file's name, such as mine.yaml")
        try:
            replaceable = overwrite or not path.exists() or is_ours(path)
        except InputError:
            replaceable = False
        if not replaceable:
            raise InputError(
                f"{path}: was edited, or not written by init; "
                "choose another -o, or pass --overwrite"
            )


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output}: is one of the inputs; choose another -o")


def write_sheet(path: Path, sheet: Image.Image) -> None:
    info = PngInfo()
    info.add_text("ilcseg", _checksum(sheet.tobytes()))
    with atomic(path) as temporary:
        sheet.save(temporary, pnginfo=info, compress_level=1)


def write_config(path: Path, preset: str, notes: Notes) -> None:
    folder = path.parent.resolve()
    lines = [f"preset: {preset}"]
    for section in dict.fromkeys(decision.section for decision in notes.decisions):
        lines += ["", f"{section}:", *(["  layout: folders"] if section == "data" else [])]
        for decision in notes.decisions:
            if decision.section != section:
                continue
            reason = "".join(c if c.isprintable() else "?" for c in decision.reason)
            lines += [f"  # {line}" for line in textwrap.wrap(reason, 92, break_on_hyphens=False)]
            for key, value in decision.keys.items():
                if key == "labels":
                    lines += ["  labels:", *(f"    - {_flow(label, folder)}" for label in value)]
                else:
                    lines += [f"  {key}: {value if key in _PLAIN_KEYS else _flow(value, folder)}"]
    body = "\n".join(lines) + "\n"
    with atomic(path) as temporary:
        temporary.write_text(_HEADER.format(_checksum(body.encode())) + body, encoding="utf-8")


def _flow(value: Any, folder: Path) -> str:
    """One line of YAML. Text is always quoted, so that `no` and `007` stay text."""
    match value:
        case Path():
            return _flow(Path(os.path.relpath(value, folder)).as_posix(), folder)
        case str():
            return yaml.dump(
                value, default_style='"', allow_unicode=True, width=sys.maxsize
            ).strip()
        case bool():
            return str(value).lower()
        case dict():
            return "{" + ", ".join(f"{k}: {_flow(v, folder)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(_flow(item, folder) for item in value) + "]"
        case _:
            return "null" if value is None else str(value)
