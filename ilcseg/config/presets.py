"""Each preset is a schema and the values in which it departs from that schema's defaults."""

from typing import Any

from ilcseg.config.dense import DenseConfig
from ilcseg.config.region import RegionConfig

Config = DenseConfig | RegionConfig

DEFAULT_PRESET = "fast"
PRESETS: dict[str, tuple[type[Config], dict[str, Any]]] = {
    "fast": (DenseConfig, {"cascade": {"enabled": False}}),
    "ilc": (DenseConfig, {}),
    "scenes": (RegionConfig, {}),
}
