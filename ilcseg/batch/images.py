"""Segments a batch's inputs. Workers decode, segment and stage; the caller alone publishes."""

import os
from collections import deque
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ilcseg.batch.budget import PIXELS_IN_FLIGHT, holding, weight
from ilcseg.batch.folder import OutputFolder
from ilcseg.batch.inputs import Source, peek
from ilcseg.batch.ledger import Origin
from ilcseg.batch.names import MASKS
from ilcseg.batch.outcome import Failure, Outcome, one_input
from ilcseg.batch.outputs import STACK, Output, form_of
from ilcseg.batch.planes import Job, Subject
from ilcseg.batch.render import Order, Rendered, order_for, publish, render
from ilcseg.batch.scales import Choice, Scales, Undecided, choose
from ilcseg.batch.scenes import is_large, is_scene, segmented
from ilcseg.runtime.executor import Executor

_WORTH_FORKING = 50


class _Task(NamedTuple):
    order: Order
    scales: Mapping[Hashable, float | None]
    #: The next inputs, which help to choose a scale.
    following: Sequence[str] = ()
    #: Whether a scene is handed back, for the caller to spread over this machine's cores.
    hand_back: bool = False


class _Done(NamedTuple):
    rendered: Rendered
    choice: Choice


class Batch:
    def __init__(
        self, job: Job, folder: OutputFolder, executor: Executor, rois: dict[str, str]
    ) -> None:
        self._job, self._folder, self._executor = job, folder, executor
        #: The mask of each input's field of view, by its path.
        self.rois = rois
        self._scales = Scales()
        self._in_flight: deque[tuple[Source, _Task]] = deque()
        self._undecided: list[tuple[Source, _Task, Undecided]] = []
        self._outcome = Outcome()

    def run(
        self,
        images: Sequence[Source],
        videos: Sequence[Source] = (),
        only: Collection[Output] | None = None,
    ) -> Outcome:
        """Makes what the folder lacks, or `only` those outputs."""
        self._outcome = outcome = Outcome()
        stacks: list[Source] = []  # Each is work for all the cores, so they come last.
        tasks = self._tasks(images, only, stacks)
        if self._executor.can_fork and len(images) >= _WORTH_FORKING:
            self._run_forked(tasks)
        unfinished = [task for _, task in self._in_flight]
        for done in self._executor.map(_attempt, chain(unfinished, tasks), self._job):
            self._finish(*self._in_flight.popleft(), done)
        while self._undecided:
            source, task, undecided = self._undecided.pop(0)
            if undecided.args[1] in self._scales.taken:
                self._run_here(source, task.order)
            else:
                outcome.fail(source.path, _unnamed(undecided, task.order))

        if stacks or videos:
            self._run_sequences(stacks, videos, only)
        self._scales.tell_the_rest()
        return outcome

    def _run_sequences(
        self, stacks: Sequence[Source], videos: Sequence[Source], only: Collection[Output] | None
    ) -> None:
        from ilcseg.batch.sequences import Sequences

        sequences = Sequences(self._job, self._folder, self._executor, self._scales, only)
        for sources, segment in ((stacks, sequences.stack), (videos, sequences.video)):
            for source in sources:
                with self._outcome.attempting(source.path):
                    segment(source, self._origin(source), self._outcome)

    def _origin(self, source: Source) -> Origin:
        return self._job.origin(source.path, self.rois.get(source.path, ""))

    def _tasks(
        self,
        sources: Sequence[Source],
        only: Collection[Output] | None,
        stacks: list[Source],
    ) -> Iterator[_Task]:
        """Only what is left to do goes to the workers, so resuming is quick on a cluster too."""
        job, folder, here = self._job, self._folder, str(Path.cwd())
        counted = self._executor.progress(sources, "segment", len(sources))
        for place, source in enumerate(counted if sources[1:] else sources, 1):
            task = None
            with self._outcome.attempting(source.path):
                origin, raster = self._origin(source), peek(job, source.path)
                # Under either name, since the two would share their other outputs.
                for ending in MASKS:
                    folder.check_owner(source.stem + ending, origin)
                if (form := form_of(raster, job.options)) in STACK:
                    stacks.append(source)
                    continue
                order = order_for(source.stem, origin, form, job.options, folder, only)
                if not order.endings:
                    self._outcome.up_to_date += 1
                else:
                    following = [os.path.join(here, path) for path, _ in sources[place : place + 2]]  # noqa: PTH118
                    task = _Task(
                        order, self._scales.latest, following, not self._executor.scheduler
                    )
            if task:
                self._in_flight.append((source, task))
                yield task

    def _run_forked(self, tasks: Iterator[_Task]) -> None:
        """Until the first large image. Threads suit those as well, and share a memory budget."""
        from ilcseg.runtime.forks import is_alone, map_forked

        for task in islice(tasks, 1):  # Loads the compiled code once, for all.
            self._finish(*self._in_flight.popleft(), _attempt(self._job, task))
        if not is_alone():
            return
        jobs = self._executor.jobs
        attempt = partial(_attempt, self._job, most=_budget(self._job) / jobs)
        with closing(map_forked(attempt, tasks, jobs)) as results:
            for done in results:
                if isinstance(done, _TooLarge):
                    return
                self._finish(*self._in_flight.popleft(), done)

    def _run_here(self, source: Source, order: Order) -> None:
        task = _Task(order, self._scales.taken)
        self._finish(source, task, _attempt(self._job, task, self._executor))

    def _finish(self, source: Source, task: _Task, done: _Done | Failure) -> None:
        if isinstance(done, Undecided):
            self._undecided.append((source, task, done))
        elif isinstance(done, _TooLarge):
            self._run_here(source, task.order)
        elif isinstance(done, Failure):
            self._outcome.fail(source.path, _unnamed(done, task.order))
        elif not self._scales.accept(done.choice):
            self._run_here(source, task.order)
        else:
            with self._outcome.attempting(source.path):
                publish(task.order, done.rendered, self._job.options, self._folder)
                self._outcome.segmented += 1


class _TooLarge(Failure):
    """For the worker that was given it."""


def _unnamed(failure: Failure, order: Order) -> str:
    return str(failure).removeprefix(f"{Path(order.origin.source)}: ")


def _budget(job: Job) -> float:
    # A predictor's own limit is what fits in its memory.
    return min(PIXELS_IN_FLIGHT, job.model.predictor.max_pixels)


def _attempt(
    job: Job, task: _Task, executor: Executor | None = None, most: float | None = None
) -> _Done | Failure:
    """An image that needs more than `most` of the budget is left alone."""
    try:
        with ExitStack() as held:
            return _segment(job, task, executor, most, held)
    except Failure as failure:
        return type(failure)(*failure.args)  # Without the traceback, which holds on to the image.
    except MemoryError:
        return Failure("too large for the free memory; reduce it, or use fewer --jobs")


def _segment(
    job: Job, task: _Task, executor: Executor | None, most: float | None, held: ExitStack
) -> _Done:
    """A function of its own, so that the image is freed before its place is given up."""
    with one_input():
        # Before the pixels are read, so that a change meanwhile shows in the next run.
        order = task.order._replace(origin=task.order.origin.with_content())
        raster = job.open(order.origin.source)
        if form_of(raster, job.options) != order.form:
            raise Failure("it is a map or a stack under another format's name; rename it to .tif")
        pixels = raster.shape[0] * raster.shape[1] * weight(raster)
        if most is not None and pixels > most:
            raise _TooLarge
        if not (large := is_large(job, raster)):
            held.enter_context(holding(pixels, _budget(job)))
        job.model.check(raster, job.options.force)
        choice = choose(job, raster, task.scales, task.following)
        subject = Subject(raster, order.origin, order.stem, choice.factor)
    if is_scene(job, subject):
        if task.hand_back:
            raise _TooLarge
    elif large:
        held.enter_context(holding(pixels, _budget(job)))
    with closing(segmented(job, subject, executor)) as plane:
        return _Done(render(order, plane), choice)
