"""The whole of `ilcseg segment MODEL INPUT... -o OUT`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ilcseg.batch.clashes import check_clashes
from ilcseg.batch.images import ImageBatch
from ilcseg.batch.inputs import VIDEO_SUFFIXES, Inputs, find_inputs
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.outcome import Failure, Outcome
from ilcseg.batch.outputs import open_output
from ilcseg.batch.render import Renderer
from ilcseg.errors import InputError
from ilcseg.io.images import IMAGE_SUFFIXES
from ilcseg.methods.protocol import Explains
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")


def segment_files(
    model: Model, given: Sequence[Path], out: Path, options: BatchOptions, executor: Executor
) -> Outcome:
    """Write what `out` lacks for these images, folders and videos. Failures stop no others."""
    inputs = find_inputs(given, out)
    _check_options(options, model, inputs, out)
    check_clashes(inputs, out, options, model.config.data)
    outcome = Outcome(passed_over=inputs.passed_over)
    with open_output(out, options.overwrite) as folder:
        max_pixels = min(options.max_pixels, model.predictor.max_pixels)
        renderer = Renderer(model, folder.staging, max_pixels)
        if inputs.images:
            ImageBatch(renderer, folder, options, outcome).run(inputs.images, executor)
        for video in inputs.videos:
            from ilcseg.batch.video import segment_video

            try:
                report, changed = segment_video(video, renderer, folder, options, executor)
            except Failure as failure:
                outcome.fail(video.path, str(failure))
            else:
                outcome.videos.append(report)
                outcome.segmented += changed
                outcome.up_to_date += not changed
        if stale := next(folder.out_of_date(model.fingerprint), None):
            log.warning(
                "%s still holds results of another model or an earlier input, such as %s",
                out,
                stale,
            )
    return outcome


def _check_options(options: BatchOptions, model: Model, inputs: Inputs, out: Path) -> None:
    if options.figures and not isinstance(model.predictor, Explains):
        raise InputError(
            "--figures shows word weights and sizes, which this model lacks; leave it out"
        )
    if not inputs.videos and (options.scene_map or options.every > 1):
        option = "--scene-map" if options.scene_map else "--every"
        raise InputError(f"{option} is for videos, and no input is one; name the video file itself")
    if out.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not out.is_dir():
        raise InputError(f"-o takes a folder, and {out} names a file; give a folder")
