"""Learn the quantizer, and turn every training image into visual words."""

from pathlib import Path

from ilcseg.stages.workspace import Workspace
from ilcseg.training.fit import trainer_for


def codebook(workspace: Workspace) -> Path:
    return workspace.make("codebook", trainer_for(workspace.config).codebook)
