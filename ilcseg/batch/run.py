"""The whole of `ilcseg segment MODEL INPUT... -o OUT`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ilcseg.batch.areas import held_out_errors
from ilcseg.batch.clashes import check_clashes
from ilcseg.batch.folder import OutputFolder, open_output
from ilcseg.batch.images import Batch
from ilcseg.batch.inputs import VIDEO_SUFFIXES, Inputs, Source, find_inputs
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.outcome import Outcome
from ilcseg.batch.outputs import Output
from ilcseg.batch.planes import Job
from ilcseg.batch.results import Result, records_of, results_in
from ilcseg.batch.tables import Contents, is_at_hand, lines_for, tables_for, tables_left
from ilcseg.errors import InputError
from ilcseg.io.rasters import IMAGE_SUFFIXES
from ilcseg.methods.protocol import Explains
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")


def segment_files(
    model: Model, given: Sequence[Path], out: Path, options: BatchOptions, executor: Executor
) -> Outcome:
    """Write what `out` lacks for these images, folders and videos. Failures stop no others."""
    if options.bands:
        model = model.with_bands(options.band_numbers)
    job = Job(model, options, out.absolute())
    inputs = find_inputs(given, out, model.legend)
    _check_options(options, model, inputs, out)
    if options.roi:
        inputs.find_rois(options.roi)
    elif model.config.data.roi and (options.areas or options.objects):
        log.warning("the model learned within a field of view; to measure within one, add --roi")
    check_clashes(inputs, out, job)
    tables = tables_for(job) if inputs.images else []
    with open_output(out, options.overwrite) as folder:
        for table in tables:
            table.check(job, folder, {source.stem for source in inputs.images})
        batch = Batch(job, folder, executor, inputs.rois)
        outcome = batch.run(inputs.images, inputs.videos)
        outcome.passed_over = inputs.passed_over
        if tables:
            needed = {table.output for table in tables}
            results = _measured(batch, job, folder, needed, inputs.images)
            lines = lines_for(results, inputs.images, outcome.failures)
            for table in tables:
                with outcome.attempting(str(out / table.name)):
                    table.publish(Contents(job, folder, executor, lines))
        for table in tables_left(job, folder) if outcome.segmented and inputs.images else ():
            log.warning("%s lacks the new results; add --%s", out / table.name, table.output.option)
        if stale := next(folder.out_of_date(model.fingerprint), None):
            log.warning(
                "%s still holds results of another model or an earlier input, such as %s",
                out,
                stale,
            )
    if options.areas:
        log.info("%s", held_out_errors(model))
    return outcome


def _measured(
    batch: Batch, job: Job, folder: OutputFolder, needed: set[Output], done: Sequence[Source]
) -> dict[str, Result]:
    """The model's results in the folder. Those of commands that did not measure are measured."""
    folder.refresh()
    results = results_in(folder, job.model.fingerprint)
    earlier = (results[stem] for stem in sorted(set(results).difference(stem for _, stem in done)))

    def lacks(result: Result) -> bool:
        return not all(any(records_of(folder, output, result)) for output in needed)

    if again := [result for result in earlier if lacks(result) and is_at_hand(result, job)]:
        log.info("measuring the %d earlier results in %s too", len(again), folder.path)
        batch.rois = {result.origin.source: result.origin.roi for result in again}
        batch.run([Source(result.origin.source, result.stem) for result in again], only=needed)
        folder.refresh()
    if left := [result for result in results.values() if lacks(result)]:
        log.warning(
            "%d of the results in %s have no figures, such as that for %s; segment those again",
            *(len(left), folder.path, left[0].origin.source),
        )
    return results


def _check_options(options: BatchOptions, model: Model, inputs: Inputs, out: Path) -> None:
    if options.figures and not isinstance(model.predictor, Explains):
        raise InputError(
            "--figures shows word weights and sizes, which this model lacks; leave it out"
        )
    if not inputs.videos and (options.scene_map or (options.every or 1) > 1):
        option = "--scene-map" if options.scene_map else "--every"
        raise InputError(f"{option} is for videos, and no input is one; name the video file itself")
    if not inputs.images and (options.shapes or options.review or options.format == "tiff"):
        option = "--shapes" if options.shapes else "--review" if options.review else "--format tiff"
        raise InputError(f"{option} is for images, and every input is a video; leave it out")
    if out.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not out.is_dir():
        raise InputError(f"-o takes a folder, and {out} names a file; give a folder")
