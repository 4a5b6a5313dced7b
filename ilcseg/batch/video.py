"""Segments a video, a few frames at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.batch import names
from ilcseg.batch.areas import writing_table
from ilcseg.batch.inputs import Source
from ilcseg.batch.ledger import Origin, Staged
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.outcome import one_input
from ilcseg.batch.outputs import OutputFolder
from ilcseg.batch.render import Order, Rendered, Renderer, order_for, staging_file
from ilcseg.io.masks import overlay, write_mask
from ilcseg.io.video import VideoReader, reading_video, writing_video
from ilcseg.methods.protocol import Segmentation
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor


class _Task(NamedTuple):
    order: Order
    #: None where nothing needs the frame's pixels.
    rgb: Array | None
    #: The outputs for the whole video that are being made.
    summaries: tuple[str, ...]


class _Result(NamedTuple):
    rendered: Rendered
    overlay: Array | None = None
    #: For the scene map. Its probabilities would be too large to wait in a queue.
    segmentation: Segmentation | None = None


class _Frame(NamedTuple):
    number: int
    seconds: Fraction
    areas: Sequence[float]
    result: _Result


def segment_video(
    source: Source,
    renderer: Renderer,
    folder: OutputFolder,
    options: BatchOptions,
    executor: Executor,
) -> tuple[str, bool]:
    """Gives a line that reports the frames read, and whether there was anything to write."""
    origin = Origin.of(renderer.model.fingerprint, source.path)
    whole = origin._replace(version=f"{origin.version}/{options.every}")
    summaries = order_for(source.stem, whole, names.video_endings(options), False, folder).endings
    in_flight: deque[tuple[int, Fraction, Order]] = deque()

    def tasks(video: VideoReader) -> Iterator[_Task]:
        endings, areas = names.frame_endings(options), names.AREAS_OVER_TIME in summaries
        all_pixels = names.OVERLAY_VIDEO in summaries or names.SCENE_MAP in summaries
        total = -(-video.stated_frames // options.every) or None
        for number in executor.progress(video.frames(options.every), video.path.name, total):
            order = order_for(names.frame_stem(source.stem, number), origin, endings, areas, folder)
            in_flight.append((number, video.start, order))
            with one_input():
                rgb = video.picture() if all_pixels or not order.is_empty else None
            yield _Task(order, rgb, summaries)

    taken = written = 0
    with ExitStack() as files:
        with one_input():
            opening = reading_video(Path(source.path), renderer.max_pixels, executor.jobs)
            video = files.enter_context(opening)
        paths = {ending: files.enter_context(staging_file(folder.staging)) for ending in summaries}
        with ExitStack() as writers:
            sinks = [
                writers.enter_context(_SINKS[ending](path, video, renderer.model, executor.jobs))
                for ending, path in paths.items()
            ]
            for result in executor.map(_render_frame, tasks(video), renderer):
                number, seconds, order = in_flight.popleft()
                areas = result.rendered.areas or folder.areas(order.stem, origin) or ()
                result.rendered.publish(order, folder)
                for sink in sinks:
                    sink(_Frame(number, seconds, areas, result))
                taken += 1
                written += not order.is_empty
            # A summary of part of a video would pass for that of the whole.
            with one_input():
                video.check_complete()
        for ending, path in paths.items():
            folder.publish(source.stem + ending, whole, Staged.of(path))
    counts = f"{video.frames_read} frames read, {written} segmented, {taken - written} up to date"
    return f"{source.path}: {counts}", bool(written or summaries)


def _render_frame(renderer: Renderer, task: _Task) -> _Result:
    order, rgb, summaries = task
    if rgb is None:
        return _Result(Rendered({}, None))
    with one_input():
        result = renderer.model.segment(rgb)
    legend = renderer.model.legend
    return _Result(
        renderer.render(order, rgb, result),
        overlay(rgb, result.labels, legend) if names.OVERLAY_VIDEO in summaries else None,
        result if names.SCENE_MAP in summaries else None,
    )


_Sink = Callable[[_Frame], None]


@contextmanager
def _overlay_video(path: Path, video: VideoReader, model: Model, threads: int) -> Iterator[_Sink]:
    with ExitStack() as stack:
        with one_input():
            add = stack.enter_context(writing_video(path, video, threads))
        yield lambda frame: add(np.asarray(frame.result.overlay), frame.seconds)


@contextmanager
def _areas_over_time(path: Path, video: VideoReader, model: Model, threads: int) -> Iterator[_Sink]:
    with writing_table(path, ["frame", "seconds", *model.classes]) as add:
        yield lambda frame: add([frame.number, f"{float(frame.seconds):.3f}", *frame.areas[2:]])


@contextmanager
def _scene_map(path: Path, video: VideoReader, model: Model, threads: int) -> Iterator[_Sink]:
    # In double precision, since hours of frames would leave float32 no digits for the next one.
    total = np.zeros((video.height, video.width, len(model.classes)), np.float64)

    def add(frame: _Frame) -> None:
        assert frame.result.segmentation is not None
        np.add(total, frame.result.segmentation.probabilities, out=total)

    yield add
    write_mask(path, total.argmax(axis=2), model.legend)


_SINKS = {
    names.OVERLAY_VIDEO: _overlay_video,
    names.AREAS_OVER_TIME: _areas_over_time,
    names.SCENE_MAP: _scene_map,
}
