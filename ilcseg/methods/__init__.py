"""The registry of methods. Each has a folder here, and a config class that leads to its code."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import cast

from ilcseg.config.loading import Schemas, changed, read_config, validate
from ilcseg.config.messages import Key
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.ilc.config import IlcConfig
from ilcseg.methods.protocol import Config, SomeConfig
from ilcseg.methods.scenes.config import ScenesConfig

#: By preset. The first is the default.
METHODS: Schemas[Config] = {
    "fast": FastConfig,
    "ilc": IlcConfig,
    "scenes": ScenesConfig,
    "accurate": AccurateConfig,
}


def load_config(
    source: str | PathLike[str] | Mapping[str, object],
    overrides: Sequence[str] | Mapping[str, object] = (),
    data: str | PathLike[str] | None = None,
) -> Config:
    """Read a YAML file, a shipped config by its name, or a dict laid out like a file.

    `overrides` are texts `a.b=value`, or values by dotted key; `data` replaces `data.root`. Paths
    in a file start from its folder, and all others from the current one.
    """
    return read_config(METHODS, source, overrides, data)


def config_from_dict(
    values: Mapping[str, object], places: Mapping[Key, str] | None = None
) -> Config:
    """Check values laid out like a file. Paths stay as they are, and need not exist.

    An error starts with its key's entry in `places`.
    """
    return validate(METHODS, values, places or {})


def with_values(config: SomeConfig, changes: Mapping[str, object]) -> SomeConfig:
    """A checked copy, with new values by dotted key."""
    return cast(SomeConfig, config_from_dict(changed(config.model_dump(), changes)))
