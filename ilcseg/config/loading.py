"""A config is built in layers: the preset's defaults, the file, then overrides."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ilcseg.config.data import BaseConfig
from ilcseg.config.messages import Key, describe, dotted, placed
from ilcseg.errors import InputError
from ilcseg.paths import expanded

Schema = TypeVar("Schema", bound=BaseConfig)
#: By preset. The first is the default.
Schemas = Mapping[str, type[Schema]]

# The keys of `data` for each way to choose the test images.
_SPLITS = (
    {"holdout"},
    {"folds"},
    {"train_list", "test_list"},
    {"test_images", "test_masks"},
    {"test_subfolder"},
)


def shipped_configs() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds the folder inside the package; a checkout has it beside the package.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return dict(sorted((path.stem, path) for path in folder.glob("*.yaml")))


def read_config(
    schemas: Schemas[Schema],
    source: str | PathLike[str] | Mapping[str, Any],
    overrides: Sequence[str] | Mapping[str, Any],
    data: str | PathLike[str] | None,
) -> Schema:
    # Imported here, since opening a model needs no YAML.
    from ilcseg.config.parsing import parse_file, parse_override

    values: Mapping[str, Any]
    places: dict[Key, str]
    if isinstance(source, Mapping):
        values, places, base = source, {}, Path()
    else:
        path, base = _locate(expanded(source))
        values, places = parse_file(path)

    changes = dict(overrides if isinstance(overrides, Mapping) else map(parse_override, overrides))
    if data is not None:
        changes["data.root"] = Path(data)
    for name in changes:
        key: Key = tuple(name.split("."))
        if re.search(r"\.\d|\[", name):
            whole = re.split(r"\.\d|\[", name)[0]
            raise InputError(f"--set {name}: a list is set whole, as in --set '{whole}=[...]'")
        sections = {key[:length]: f"--set {name}" for length in range(1, len(key))}
        untouched = {other: place for other, place in places.items() if other[: len(key)] != key}
        places = sections | untouched | {key: f"--set {name}"}
    typed = changed({}, changes).get("data") or {}
    config = validate(schemas, changed(_without_other_splits(values, typed), changes), places)

    typed_paths = {
        name: expanded(value).resolve()
        for name, value in config.data
        if name in typed and isinstance(value, Path)
    }
    resolved = config.data.model_copy(update=typed_paths).resolved(base)
    return config.model_copy(update={"data": resolved})


def _without_other_splits(values: Mapping[str, Any], typed: object) -> Mapping[str, Any]:
    """A way to split that is chosen in an override takes the place of the file's."""
    data = values.get("data")
    if not (isinstance(data, Mapping) and isinstance(typed, Mapping)):
        return values
    kept = [keys for keys in _SPLITS if any(typed.get(key) is not None for key in keys)]
    dropped = {key for keys in _SPLITS if kept and keys not in kept for key in keys}
    return {**values, "data": {key: value for key, value in data.items() if key not in dropped}}


def _locate(source: Path) -> tuple[Path, Path]:
    """The file, and the folder that its paths start from."""
    if source.exists() and not source.is_dir():
        return source, source.parent
    shipped = shipped_configs()
    if str(source) in shipped:
        return shipped[str(source)], Path()
    fault = f"{source} {'is a folder' if source.is_dir() else 'does not exist'}"
    known: dict[str, object] = {name: name for name in shipped}
    known |= {path.stem: path for path in sorted(source.parent.glob("*.y*ml"))}
    if nearest := get_close_matches(source.stem, known, n=1, cutoff=0.8):
        raise InputError(f"{fault}; did you mean `{known[nearest[0]]}`?")
    raise InputError(
        f"{fault}; give a YAML config (`ilcseg init` writes one), "
        f"or a shipped one: {', '.join(shipped)}"
    )


def validate(
    schemas: Schemas[Schema], values: Mapping[str, Any], places: Mapping[Key, str]
) -> Schema:
    preset = values.get("preset", next(iter(schemas)))
    if not isinstance(preset, str) or preset not in schemas:
        message = f"`preset` should be one of {', '.join(schemas)}, not {preset!r}"
        raise InputError(placed(message, ("preset",), places))
    schema = schemas[preset]
    meant = _as_meant(schema, values, (), places) | {"preset": preset}
    try:
        return schema.model_validate(meant)
    except ValidationError as error:
        raise InputError(describe(error, schema, places)) from None


def _as_meant(
    schema: Any, values: Mapping[str, Any], section: Key, places: Mapping[Key, str]
) -> dict[str, Any]:
    """Pydantic refuses a section with all its keys commented out, and 5e5 words.

    It also reads 500.000 words as 500, where much of the world means half a million.
    """
    result = dict(values)
    for name in values.keys() & schema.model_fields.keys():
        value, kind = values[name], schema.model_fields[name].annotation
        if hasattr(kind, "model_fields") and isinstance(value, Mapping | None):
            result[name] = _as_meant(kind, value or {}, (*section, name), places)
        elif kind in (int, int | None) and re.fullmatch(r"[1-9]\d{0,2}\.000", str(value)):
            key = (*section, name)
            message = f"`{dotted(key)}`: {value} is ambiguous; write it without the dot"
            raise InputError(placed(message, key, places))
        elif kind in (int, int | None) and re.fullmatch(r"\d+\.?\d*[eE]\+?\d", str(value)):
            result[name] = round(float(value), 6)
    return result


def changed(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy, with new values by dotted key."""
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
