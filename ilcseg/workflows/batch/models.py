"""Opens a model file for a batch."""

from collections.abc import Sequence
from pathlib import Path

from ilcseg.config import with_values
from ilcseg.errors import InputError
from ilcseg.model import Model, load


def load_with(path: Path, overrides: Sequence[str]) -> Model:
    """The model, with new values for settings that its training does not depend on."""
    model = load(path)
    if not overrides:
        return model
    # Imported here, since opening a model needs no YAML.
    from ilcseg.config.parsing import parse_override

    changes = dict(map(parse_override, overrides))
    for key in changes:
        if not key.startswith("regions."):
            raise InputError(
                f"--set {key}: only `regions` can change in a trained model; train it again"
            )
    return Model(with_values(model.config, changes), model.legend, model.white, model.arrays)
