"""Each preset is a schema and the values in which it departs from that schema's defaults."""

from typing import Any

from ilcseg.config.dense import DenseConfig
from ilcseg.config.region import RegionConfig

Config = DenseConfig | RegionConfig

_FAST = {
    "features": {
        "descriptors": ["surf", "orientation", "colour", "texture", "position"],
        "sizes": [24, 48, 96, 192],
        "density": 6,
        "wavelet": 0.08,
        "pyramid": True,
        "working_size": 320,
        "samples": 600_000,
        "augment": 300,
    },
    "codebook": {"words": 160_000, "shared": False, "tries": 4},
    "classifier": {
        "loss": "joint",
        "window": 0.5,
        "bins": [1, 1],
        "cost": 1e6,
        "epochs": 1,
        "batch": 4,
        "min_steps": 500,
        "rate": 0.6,
        "damping": 3,
    },
    "cascade": {"enabled": False},
}

DEFAULT_PRESET = "fast"
PRESETS: dict[str, tuple[type[Config], dict[str, Any]]] = {
    "fast": (DenseConfig, _FAST),
    "ilc": (DenseConfig, {}),
    "scenes": (RegionConfig, {}),
}
