"""The command that scores a model."""

from ilcseg.cli.app import command
from ilcseg.cli.options import ConfigArgument, Work


@command
def evaluate(config: ConfigArgument, work: Work) -> None:
    """Stage: score what `segment CONFIG` made.

    Prints a table, and writes metrics.json and report.html.
    """
    with work.open(config) as workspace:
        from ilcseg.pipeline.evaluate import evaluate

        with workspace.lock():
            print(evaluate(workspace).table())
