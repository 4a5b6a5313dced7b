"""Parses label files within limits of size and nesting.

A whole document is checked before any outline in it is unpacked, so a faulty one costs little.
"""

import codecs
import mmap
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from xml.etree import ElementTree
from xml.parsers import expat

import msgspec

from ilcseg.errors import InputError
from ilcseg.io.listing import read_text

_JSON_MEGABYTES, _XML_MEGABYTES, _TEXT_MEGABYTES = 256, 128, 16
_MAX_XML_DEPTH = 100
# JSON lacks these, but Python and QuPath write them.
_NOT_NUMBERS = [
    re.compile(word + rb"(?=\s*[,\]}])") for word in (b"NaN", b"-Infinity", b"Infinity")
]

#: A name or a number, which tools write as 1, 1.0 or "1".
Plain = str | int | float | bool | None
#: A part of a document that is still text, for `unpacked`. This one is for parts that are left out.
NOTHING = msgspec.Raw(b"null")

Document = TypeVar("Document")


class Record(msgspec.Struct, gc=False):
    """A JSON object, of which only the declared keys are read."""


def read_limited(path: Path) -> str:
    _checked_size(path, _TEXT_MEGABYTES)
    return read_text(path)


def read_json(path: Path, decoder: msgspec.json.Decoder[Document]) -> Document:
    if not _checked_size(path, _JSON_MEGABYTES):
        raise ValueError("it is empty")
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    if content[:3] == codecs.BOM_UTF8:
        content[:3] = b"   "
    try:
        _check_json(content)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return decoder.decode(content)


def unpacked(part: msgspec.Raw) -> Any:
    return msgspec.json.decode(part)


def _check_json(content: mmap.mmap) -> None:
    """Takes no memory. A NaN becomes {}, which is neither a point nor a class."""
    try:
        msgspec.json.decode(content, type=msgspec.Raw)
    except msgspec.DecodeError as error:
        if "invalid character" not in str(error):
            raise
        for pattern in _NOT_NUMBERS:
            for match in pattern.finditer(content):
                content[match.start() : match.end()] = b"{}".ljust(len(match[0]))
        msgspec.json.decode(content, type=msgspec.Raw)


def read_xml(path: Path, tags: Collection[str]) -> Iterator[ElementTree.Element]:
    """The elements with these tags. Each is emptied once the next is asked for."""
    _checked_size(path, _XML_MEGABYTES)
    try:
        _check_xml(path)
        for _, element in ElementTree.iterparse(path):
            if element.tag in tags:
                yield element
                element.clear()
    except (expat.ExpatError, ElementTree.ParseError) as error:
        raise ValueError(str(error)) from None


def _check_xml(path: Path) -> None:
    opened: list[str] = []

    def start(tag: str, attributes: object) -> None:
        opened.append(tag)
        if len(opened) > _MAX_XML_DEPTH:
            raise ValueError("it is nested too deeply")

    def refuse(*declaration: object) -> NoReturn:
        raise ValueError("it has a DOCTYPE, and XML entities are not read")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: opened.pop()
    parser.StartDoctypeDeclHandler = refuse
    with path.open("rb") as file:
        while part := file.read(1 << 20):
            parser.Parse(part)
    parser.Parse(b"", True)


def _checked_size(path: Path, megabytes: int) -> int:
    if (size := path.stat().st_size) > megabytes * 1e6:
        raise InputError(
            f"{path}: over such a label file's limit of {megabytes} MB; export it in several parts"
        )
    return size
