"""Fit the linear classifier. It is the model, unless the config has a cascade."""

from pathlib import Path

from ilcseg.stages.workspace import Workspace
from ilcseg.training.fit import trainer_for


def train(workspace: Workspace) -> Path:
    return workspace.make("train", trainer_for(workspace.config).train)
