"""Describe the training images, and keep a labelled sample of their descriptors."""

from pathlib import Path

from ilcseg.stages.workspace import Workspace
from ilcseg.training.fit import trainer_for


def extract(workspace: Workspace) -> Path:
    return workspace.make("extract", trainer_for(workspace.config).extract)
