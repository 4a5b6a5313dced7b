"""Opens the model for a batch."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ilcseg.errors import InputError
from ilcseg.methods import with_values
from ilcseg.model import Model, load

if TYPE_CHECKING:
    from ilcseg.pipeline.workspace import Workspace


def load_with(path: Path, overrides: Sequence[str]) -> Model:
    """The model, with new values for settings that its training does not depend on."""
    model = load(path)
    if not overrides:
        return model
    # Imported here, since opening a model needs no YAML.
    from ilcseg.config.parsing import parse_override

    changes = dict(map(parse_override, overrides))
    for key in changes:
        if not _follows_training(key):
            raise InputError(
                f"--set {key}: a trained model can change only how it finds `regions`; "
                "train it again"
            )
    return model.changed(with_values(model.config, changes))


def model_of(
    workspace: "Workspace",
    overrides: Sequence[str],
    reopen: Callable[[list[str]], AbstractContextManager["Workspace"]],
) -> Model:
    """A config's model. It need not have been trained with the `regions` that `overrides` give."""
    from ilcseg.config.parsing import parse_override

    later = [text for text in overrides if _follows_training(parse_override(text)[0])]
    if not later or workspace.is_current("model"):
        return workspace.model()
    with reopen([text for text in overrides if text not in later]) as trained:
        trained.read("model")
        return load_with(trained.path("model"), later)


def _follows_training(key: str) -> bool:
    return key.startswith("regions.") and key != "regions.train_on"
