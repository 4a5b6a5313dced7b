"""Parses label files within limits of size and nesting."""

import json
from pathlib import Path
from typing import Any, NoReturn
from xml.etree import ElementTree

from ilcseg.errors import InputError
from ilcseg.io.listing import read_text

_MAX_MEGABYTES = 256
_MAX_XML_DEPTH = 100


def read_limited(path: Path) -> str:
    _check_size(path)
    return read_text(path)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_limited(path))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read_xml(path: Path) -> ElementTree.Element:
    _check_size(path)
    try:
        return ElementTree.parse(path, ElementTree.XMLParser(target=_Builder())).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None


def _check_size(path: Path) -> None:
    if path.stat().st_size > _MAX_MEGABYTES * 1e6:
        raise InputError(
            f"{path}: over a label file's limit of {_MAX_MEGABYTES} MB; export it in several parts"
        )


class _Builder(ElementTree.TreeBuilder):
    depth = 0

    def doctype(self, *declaration: object) -> NoReturn:
        raise ValueError("it has a DOCTYPE, and XML entities are not read")

    def start(self, tag: str, attributes: dict[str, str], /) -> ElementTree.Element:
        self.depth += 1
        if self.depth > _MAX_XML_DEPTH:
            raise ValueError("it is nested too deeply")
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> ElementTree.Element:
        self.depth -= 1
        return super().end(tag)
