"""Segments the planes of a stack or the frames of a video, a few at a time."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ilcseg.arrays import Array
from ilcseg.batch.budget import PIXELS_IN_FLIGHT, holding, weight
from ilcseg.batch.folder import OutputFolder
from ilcseg.batch.inputs import Source
from ilcseg.batch.ledger import Origin, Staged
from ilcseg.batch.names import plane_stem
from ilcseg.batch.outcome import Outcome, one_input
from ilcseg.batch.outputs import Form, Output, Summary, form_of, plan
from ilcseg.batch.planes import Job, Plane, Subject
from ilcseg.batch.render import Order, Rendered, order_for, publish, render, staging_file
from ilcseg.batch.scales import Scales, choose
from ilcseg.batch.summaries import Frame
from ilcseg.io.rasters import ArrayRaster, Raster
from ilcseg.runtime.executor import Executor

#: A frame's number and time, and the way to its pixels while it is the current one.
_Stop = tuple[int, Fraction, Callable[[], Raster | Array]]


class _Task(NamedTuple):
    order: Order
    #: None where nothing needs the frame's pixels.
    pixels: Raster | Array | None = None
    number: int = 0
    scale: float | None = None
    #: The endings of the summaries that take a part of it.
    summaries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sequences:
    job: Job
    folder: OutputFolder
    executor: Executor
    scales: Scales
    only: Collection[Output] | None

    def stack(self, source: Source, origin: Origin, outcome: Outcome) -> None:
        with one_input():
            stack = self.job.open(source.path)
        numbers = self.executor.progress(range(stack.planes), source.stem, stack.planes)
        stops = ((number, Fraction(0), lambda: stack) for number in numbers)
        # The open file stays on this machine.
        with ExitStack() as held:
            here = self
            if self.executor.scheduler:
                here = replace(self, executor=held.enter_context(Executor(self.executor.jobs)))
            *_, changed = here._run(source, origin, form_of(stack, self.job.options), stack, stops)
        outcome.count(changed)

    def video(self, source: Source, origin: Origin, outcome: Outcome) -> None:
        from ilcseg.io.video import reading_video

        every = self.job.options.every or 1

        def stops() -> Iterator[_Stop]:
            total = -(-video.stated_frames // every) or None
            for number in self.executor.progress(video.frames(every), video.path.name, total):
                yield number, video.start, video.picture

        with ExitStack() as held:
            with one_input():
                opening = reading_video(Path(source.path), self.job.max_pixels, self.executor.jobs)
                video = held.enter_context(opening)
            taken, written, changed = self._run(
                source, origin, Form.VIDEO, video, stops(), video.check_complete
            )
        counts = f"{written} segmented, {taken - written} up to date"
        outcome.notes.append(f"{source.path}: {video.frames_read} frames read, {counts}")
        outcome.count(changed)

    def _run(
        self,
        source: Source,
        origin: Origin,
        form: Form,
        whole: object,
        stops: Iterable[_Stop],
        check_complete: Callable[[], object] = lambda: None,
    ) -> tuple[int, int, bool]:
        """Gives the frames taken, those that lacked an output, and whether anything was written."""
        job, folder, options = self.job, self.folder, self.job.options
        of_planes, wanted = plan(form, options)
        summaries = {
            ending: output.maker
            for ending, output in wanted.items()
            if isinstance(output.maker, Summary)
            and self.only is None
            and folder.needs(output.name(source.stem), output.origin(origin, options))
        }
        taking = tuple(ending for ending in summaries if callable(summaries[ending].take))
        in_flight: deque[tuple[int, Fraction, Order]] = deque()

        def tasks() -> Iterator[_Task]:
            choice = None
            for number, seconds, read in stops:
                stem = plane_stem(source.stem, number)
                order = order_for(stem, origin, form, options, folder, self.only)
                in_flight.append((number, seconds, order))
                if not order.endings and not taking:
                    yield _Task(order)
                    continue
                with one_input():
                    order, pixels = order._replace(origin=origin.with_content()), read()
                    if choice is None:
                        raster = _raster(pixels, source.path)
                        job.model.check(raster, options.force)
                        self.scales.accept(choice := choose(job, raster, self.scales.taken))
                yield _Task(order, pixels, number, choice.factor, taking)

        taken = written = 0
        with ExitStack() as files:
            paths = {ending: files.enter_context(staging_file(job.out)) for ending in summaries}
            with ExitStack() as writers:
                adders = {
                    ending: writers.enter_context(summary.writing(paths[ending], job, whole))
                    for ending, summary in summaries.items()
                }
                for rendered, parts in self.executor.map(_render, tasks(), job):
                    number, seconds, order = in_flight.popleft()
                    publish(order, rendered, options, folder)
                    for ending, add in adders.items():
                        if isinstance(kind := summaries[ending].take, str):
                            record = of_planes[kind]
                            parts[ending] = rendered.records.get(kind) or folder.figures(
                                record.name(order.stem), record.origin(origin, options)
                            )
                        add(Frame(number, seconds, parts[ending]))
                    taken += 1
                    written += bool(order.endings)
                # A summary of part of a video would pass for that of the whole.
                with one_input():
                    check_complete()
            for ending, path in paths.items():
                own = wanted[ending].origin(origin.with_content(), options)
                folder.publish(wanted[ending].name(source.stem), own, Staged.of(path))
        return taken, written, bool(written or summaries)


def _raster(pixels: Raster | Array, name: str) -> Raster:
    """A frame travels to its worker as a bare array."""
    return pixels if isinstance(pixels, Raster) else ArrayRaster(pixels, name)


def _render(job: Job, task: _Task) -> tuple[Rendered, dict[str, Any]]:
    order, pixels, number, scale, summaries = task
    if pixels is None:
        return Rendered(order.origin, {}, {}), {}
    raster, parts = _raster(pixels, order.origin.given), {}
    with holding(raster.shape[0] * raster.shape[1] * weight(raster), PIXELS_IN_FLIGHT):
        plane = Plane(job, Subject(raster, order.origin, order.stem, scale, number))
        for ending in summaries:
            maker = plan(order.form, job.options).summaries[ending].maker
            assert isinstance(maker, Summary)
            assert callable(maker.take)
            parts[ending] = maker.take(plane)
        return render(order, plane), parts
