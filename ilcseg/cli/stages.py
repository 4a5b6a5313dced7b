"""The commands that run the stages of training, and all stages at once."""

import logging

from ilcseg.cli.app import command
from ilcseg.cli.options import ConfigArgument, Work
from ilcseg.pipeline.stages import TRAINING

log = logging.getLogger("ilcseg")


@command
def run(config: ConfigArgument, work: Work) -> None:
    """Train and evaluate, skipping what is up to date.

    Leaves model.h5, metrics.json and report.html in the work folder.
    """
    with work.open(config) as workspace:
        from ilcseg.pipeline.run import run

        print(run(workspace).table())


def _add_stage(stage: str, text: str) -> None:
    def make(config: ConfigArgument, work: Work) -> None:
        with work.open(config) as workspace:
            last = workspace.last_stage
            if stage not in workspace.stages:
                log.info(
                    "nothing to do: this config has no %s; `ilcseg %s` writes model.h5", stage, last
                )
                return
            from ilcseg.pipeline import run

            with workspace.lock():
                print(run.make(workspace, stage))
            if workspace.inputs[last][-1:] == (stage,):
                log.info("`ilcseg %s` comes next, and writes model.h5", last)

    make.__name__, make.__doc__ = stage, f"Stage: {text}"
    command(make)


for _stage, _text in TRAINING.items():
    _add_stage(_stage, _text)
