"""Pydantic's errors as one line: the place, the key, the fault and the fix."""

import reprlib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

#: The way to a value, through sections and lists.
Key = tuple[str | int, ...]


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:]


def placed(message: str, key: Key, places: Mapping[Key, str]) -> str:
    """The message, after the place of the key or else of the nearest section around it."""
    known = (key[:length] for length in range(len(key), -1, -1))
    place = next((places[prefix] for prefix in known if prefix in places), None)
    return f"{place}: {message}" if place else message


def describe(error: ValidationError, schema: type[BaseModel], places: Mapping[Key, str]) -> str:
    # A misspelt key also shows as a missing one, and the spelling is the cause.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key, value, kind = fault["loc"], fault["input"], fault["type"]
    valid = list(_keys(schema))
    if kind == "extra_forbidden":
        typed = places.get(key, "").startswith("--set")
        fix = _suggestion(key, valid, typed)
        return placed(f"unknown key `{dotted(key)}`; {fix}", key, places)
    # Pydantic ends the way with a type's name where a value could have had several types.
    while key and _names(key) not in valid:
        key = key[:-1]
    name, demand = f"`{dotted(key)}`", fault["msg"].replace("Input should", "should")
    given = reprlib.repr(value)
    if kind == "missing" and isinstance(key[-1], int):
        message = f"`{dotted(key[:-1])}` has too few items; give at least {key[-1] + 1}"
    elif kind == "missing":
        message = f"{name} is missing; add it"
    elif kind == "value_error":
        message = f"{name}: " * bool(key) + demand.removeprefix("Value error, ")
    elif value is None:
        message = (
            f"{name} has no value; give one, in quotes if it starts with # or is the word null"
        )
    elif kind == "model_type" and isinstance(value, str) and ":" in value:
        message = f"{name} holds {given}; put a space after each key's colon"
    elif kind == "model_type":
        message = f"{name} should be a section, with its keys indented below it, not {given}"
    elif kind == "tuple_type":
        message = f"{name} should be a list in square brackets, not {given}"
    elif demand.startswith("should"):
        message = f"{name} {demand.partition(', unable')[0]}, not {given}"
    else:
        message = f"{name} cannot be {given}: {demand[0].lower()}{demand[1:]}"
    return placed(message, key, places)


def _suggestion(key: Key, valid: list[tuple[str, ...]], in_override: bool) -> str:
    *section, name = _names(key)
    if ":" in name:
        return "put a space after the colon"
    siblings = [other[-1] for other in valid if list(other[:-1]) == section]
    # The right name in the wrong section, or with dots in place of indentation.
    for other in valid:
        if name in (other[-1], ".".join(other)):
            if in_override:
                return f"did you mean `{'.'.join(other)}`?"
            where = f"under `{other[-2]}:`" if len(other) > 1 else "at the top, unindented"
            return f"`{other[-1]}` belongs {where}"
    if nearest := get_close_matches(name.lower(), siblings, n=1):
        return f"did you mean `{nearest[0]}`?"
    return f"this preset's keys there are {', '.join(siblings)}"


def _names(key: Key) -> tuple[str, ...]:
    return tuple(part for part in key if isinstance(part, str))


def _keys(annotation: Any) -> Iterator[tuple[str, ...]]:
    """Every key within a type, without list indices."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (name,)
            yield from ((name, *inner) for inner in _keys(field.annotation))
    for argument in get_args(annotation):
        yield from _keys(argument)
