"""Semantic segmentation on a CPU with the Integral Linear Classifier."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ilcseg.errors import InputError

if TYPE_CHECKING:
    from ilcseg.io.images import read_image
    from ilcseg.model import Model, load
    from ilcseg.pipeline.train import train
    from ilcseg.survey.arrays import fit

__all__ = ["InputError", "Model", "fit", "load", "read_image", "train"]

# Imported on first use, since the command line passes through this file too.
_HOMES = {
    "fit": "survey.arrays",
    "Model": "model",
    "load": "model",
    "read_image": "io.images",
    "train": "pipeline.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ilcseg' has no attribute '{name}'")
    return getattr(import_module(f"ilcseg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
