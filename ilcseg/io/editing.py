"""Changes a user's config file, keeping its comments and its layout."""

import json
import re
import shutil
from pathlib import Path

import yaml

from ilcseg.io.atomic import atomic


def set_key(path: Path, section: str, key: str, value: str) -> None:
    """In a valid config that has the section, where the key is missing or has no value."""
    lines = re.findall(r".*?(?:\r\n?|\n)|.+", path.read_bytes().decode(), re.DOTALL)
    root = yaml.compose("\n".join(line.rstrip() for line in lines), yaml.BaseLoader)
    assert root is not None
    title, keys = next(pair for pair in root.value if pair[0].value == section)
    entry = f"{key}: {json.dumps(value, ensure_ascii=False)}"
    if given := [pair for pair in keys.value if pair[0].value == key]:
        _replace(lines, given[0][0].start_mark, given[0][1].end_mark, entry)
    elif keys.flow_style:
        first = keys.value[0][0].start_mark
        _replace(lines, first, first, f"{entry}, ")
    else:
        number, indent = title.start_mark.line, " " * keys.value[0][0].start_mark.column
        ending = lines[number].removeprefix(lines[number].rstrip("\r\n"))
        lines.insert(number + 1, indent + entry + ending)
    with atomic(path.resolve()) as temporary:
        temporary.write_bytes("".join(lines).encode())
        shutil.copymode(path, temporary)


def _replace(lines: list[str], start: yaml.Mark, end: yaml.Mark, text: str) -> None:
    """Within one line. YAML counts no column for a byte order mark."""
    line = lines[start.line]
    mark = line.startswith("\ufeff")
    lines[start.line] = line[: start.column + mark] + text + line[end.column + mark :]
