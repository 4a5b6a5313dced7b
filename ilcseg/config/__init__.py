"""The typed schema, and the only place where a default lives."""

from ilcseg.config.dense import DenseConfig
from ilcseg.config.loading import config_from_dict, load_config, with_values
from ilcseg.config.presets import Config
from ilcseg.config.region import RegionConfig

__all__ = [
    "Config",
    "DenseConfig",
    "RegionConfig",
    "config_from_dict",
    "load_config",
    "with_values",
]
