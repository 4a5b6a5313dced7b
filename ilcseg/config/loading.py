"""A config is built in layers: the schema's defaults, the preset, the file, then overrides."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from ilcseg.config.messages import Key, describe, placed
from ilcseg.config.presets import DEFAULT_PRESET, PRESETS, Config
from ilcseg.errors import InputError

SomeConfig = TypeVar("SomeConfig", bound=Config)


def shipped_configs() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds the folder inside the package; a checkout has it beside the package.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return dict(sorted((path.stem, path) for path in folder.glob("*.yaml")))


def load_config(
    source: str | PathLike[str] | Mapping[str, Any],
    overrides: Sequence[str] | Mapping[str, Any] = (),
    data: str | PathLike[str] | None = None,
) -> Config:
    """Read a YAML file, a shipped config by its name, or a dict laid out like a file.

    `overrides` are texts `a.b=value`, or values by dotted key; `data` replaces `data.root`. Paths
    in a file start from its folder, and all others from the current one.
    """
    # Imported here, since opening a model needs no YAML.
    from ilcseg.config.parsing import parse_file, parse_override

    values: Mapping[str, Any]
    places: dict[Key, str]
    if isinstance(source, Mapping):
        values, places, base = source, {}, Path()
    else:
        path, base = _locate(_expanded(source))
        values, places = parse_file(path)

    changes = dict(overrides if isinstance(overrides, Mapping) else map(parse_override, overrides))
    if data is not None:
        changes["data.root"] = Path(data)
    for name in changes:
        key: Key = tuple(name.split("."))
        sections = {key[:length]: f"--set {name}" for length in range(1, len(key))}
        untouched = {other: place for other, place in places.items() if other[: len(key)] != key}
        places = sections | untouched | {key: f"--set {name}"}
    config = _validate(_changed(values, changes), places)

    changed = _changed({}, changes).get("data") or {}
    typed_paths = {
        name: _expanded(value).resolve()
        for name, value in config.data
        if name in changed and isinstance(value, Path)
    }
    resolved = config.data.model_copy(update=typed_paths).resolved(base)
    return config.model_copy(update={"data": resolved})


def config_from_dict(values: Mapping[str, Any]) -> Config:
    """Check values laid out like a file. Paths stay as they are, and need not exist."""
    return _validate(values, {})


def with_values(config: SomeConfig, changes: Mapping[str, Any]) -> SomeConfig:
    """A checked copy, with new values by dotted key."""
    return cast(SomeConfig, config_from_dict(_changed(config.model_dump(), changes)))


def _expanded(path: str | PathLike[str]) -> Path:
    # Path.expanduser fails on a name such as ~draft.yaml.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _locate(source: Path) -> tuple[Path, Path]:
    """The file, and the folder that its paths start from."""
    if source.exists() and not source.is_dir():
        return source, source.parent
    shipped = shipped_configs()
    if str(source) in shipped:
        return shipped[str(source)], Path()
    raise InputError(
        f"{source} {'is a folder' if source.is_dir() else 'does not exist'}; give a YAML config "
        f"(`ilcseg init` writes one), or a shipped one: {', '.join(shipped)}"
    )


def _validate(values: Mapping[str, Any], places: Mapping[Key, str]) -> Config:
    preset = values.get("preset", DEFAULT_PRESET)
    if not isinstance(preset, str) or preset not in PRESETS:
        message = f"`preset` should be one of {', '.join(PRESETS)}, not {preset!r}"
        raise InputError(placed(message, ("preset",), places))
    schema, defaults = PRESETS[preset]
    merged = _merged(defaults, _as_meant(schema, values) | {"preset": preset})
    try:
        return schema.model_validate(merged)
    except ValidationError as error:
        raise InputError(describe(error, schema, places)) from None


def _as_meant(schema: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Two forms that pydantic refuses: a section with all its keys commented out, and 5e5 words."""
    result = dict(values)
    for name in values.keys() & schema.model_fields.keys():
        value, kind = values[name], schema.model_fields[name].annotation
        if hasattr(kind, "model_fields") and isinstance(value, Mapping | None):
            result[name] = _as_meant(kind, value or {})
        elif kind in (int, int | None) and re.fullmatch(r"\d+\.?\d*[eE]\+?\d", str(value)):
            result[name] = round(float(value), 6)
    return result


def _changed(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(values)
    for name, value in changes.items():
        nested = reduce(lambda inner, part: {part: inner}, reversed(name.split(".")), value)
        result = _merged(result, nested)
    return result


def _merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(lower)
    for name, value in upper.items():
        both_sections = isinstance(value, Mapping) and isinstance(result.get(name), Mapping)
        result[name] = _merged(result[name], value) if both_sections else value
    return result
