"""YAML to nested dicts, lists and text.

YAML's guesses at types are left out: they make `no` false, `007` seven and `1e-3` text. The schema
knows each key's type, and converts the text itself.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from ilcseg.config.messages import Key, dotted
from ilcseg.errors import InputError

_MAX_CHARACTERS = 2_000_000
_MAX_VALUES = 20_000
_MAX_DEPTH = 20
_NULLS = ("", "~", "null", "Null", "NULL")
_COLOUR = re.compile(r" *(#[0-9a-fA-F]{6})\b")


def parse_file(path: Path) -> tuple[dict[str, Any], dict[Key, str]]:
    """The file's values, and each key's place in words."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        if error.object.startswith(b"\x89HDF"):
            raise InputError(
                f"{path} is a model or another artifact; this command takes the YAML config"
            ) from None
        raise InputError(f"{path} is not UTF-8 text; give a YAML config, saved as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; give a YAML config") from None
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path} is over a config's limit of 2 million characters")
    places: dict[Key, str] = {(): str(path)}
    # YAML refuses a tab even where nobody can see it, at the end of a line.
    values = _parse("\n".join(line.rstrip() for line in text.split("\n")), places, numbered=True)
    if not isinstance(values, dict):
        raise InputError(f"{path} is not a config: it needs lines of `key: value`, such as `data:`")
    return values, places


def parse_override(override: str) -> tuple[str, Any]:
    """The dotted key and the value in `a.b=value`."""
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise InputError(f"--set {override}: write KEY=VALUE, as in --set codebook.kind=erf")
    # Anything else is taken whole, since paths and colours can hold YAML's punctuation.
    if text in _NULLS or text.startswith(("[", "{", "'", '"')):
        return key, _parse(text, {(): f"--set {key}"}, numbered=False)
    return key, text


def _parse(text: str, places: dict[Key, str], numbered: bool) -> Any:
    lines, characters = text.split("\n"), 0

    def place(line: int) -> str:
        return f"{places[()]}, line {line + 1}" if numbered else places[()]

    def rest_of_line(mark: Any) -> str:
        return lines[mark.line][mark.column :] if mark and mark.line < len(lines) else ""

    def check(values: int, depth: int) -> None:
        for amount, limit, unit in (
            (values, _MAX_VALUES, "values"),
            (depth, _MAX_DEPTH, "levels of nesting"),
            (characters, _MAX_CHARACTERS, "characters"),
        ):
            if amount > limit:
                raise InputError(
                    f"{places[()]} is over a config's limit of {limit} {unit}, with any aliases "
                    "written out; shorten it"
                )

    def convert(node: yaml.Node, key: Key) -> Any:
        nonlocal characters
        characters += sum(len(part) for part in (*key[-1:], node.value) if isinstance(part, str))
        check(len(places), len(key))
        if isinstance(node, yaml.ScalarNode):
            if node.style or node.value not in _NULLS:
                return node.value
            if not node.value and (colour := _COLOUR.match(rest_of_line(node.end_mark))):
                raise InputError(
                    f"{place(node.start_mark.line)}: # starts a comment; "
                    f'put the colour in quotes: "{colour[1]}"'
                )
            return None
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                places[*key, index] = place(item.start_mark.line)
            return [convert(item, (*key, index)) for index, item in enumerate(node.value)]
        values = {}
        for name_node, value_node in node.value:
            name, here = name_node.value, place(name_node.start_mark.line)
            if not isinstance(name, str):
                raise InputError(f"{here}: a key must be a name; put text with {{ or [ in quotes")
            if name in values:
                raise InputError(f"{here}: `{dotted((*key, name))}` is repeated; keep one of them")
            places[*key, name] = here
            values[name] = convert(value_node, (*key, name))
        return values

    try:
        # Counting events is quick and needs no memory, unlike building the tree.
        values = depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            values += isinstance(event, yaml.NodeEvent)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            check(values, depth)
        root = yaml.compose(text, yaml.CBaseLoader)
        return None if root is None else convert(root, ())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        here = place(mark.line) if mark else places[()]
        cause = _explain(error, text, rest_of_line(mark)[:1])
        raise InputError(f"{here}: not valid YAML: {cause}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{places[()]} holds control characters; save it as UTF-8 text") from None


def _explain(error: yaml.MarkedYAMLError, text: str, character: str) -> str:
    problem = " ".join(filter(None, (error.context, error.problem)))
    if character == "\t" or "tab character" in problem:
        return "it has a tab; use spaces"
    if character == "`":
        return "it has a backtick, as from a Markdown page; remove it"
    if ":\N{NO-BREAK SPACE}" in text:
        return "it has a no-break space after a colon; type a plain space there"
    if "quoted scalar" in problem and re.search("escape|hexdecimal", problem):
        return "a backslash is special within double quotes; use single quotes"
    return f"{problem}; check the indentation, brackets, quotes and the space after each colon"
