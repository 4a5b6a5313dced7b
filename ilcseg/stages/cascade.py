"""Add levels to the classifier, each learning from the windows that the earlier ones passed."""

from pathlib import Path

from ilcseg.stages.workspace import Workspace


def cascade(workspace: Workspace) -> Path:
    """Only for a config whose `last_stage` is the cascade."""
    from ilcseg.training import dense

    return workspace.make("cascade", dense.cascade)
