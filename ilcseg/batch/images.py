"""Segments a batch's images. Workers decode, segment and stage; the caller alone publishes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ilcseg.batch import names
from ilcseg.batch.areas import Cell, writing_table
from ilcseg.batch.budget import holding
from ilcseg.batch.inputs import Source
from ilcseg.batch.ledger import Origin
from ilcseg.batch.options import PIXELS_IN_FLIGHT, BatchOptions
from ilcseg.batch.outcome import Failure, Outcome, one_input
from ilcseg.batch.outputs import OutputFolder
from ilcseg.batch.render import Order, Rendered, Renderer, order_for, stage
from ilcseg.io.images import read_image, to_8bit
from ilcseg.runtime.executor import Executor

_WORTH_FORKING = 50


class ImageBatch:
    def __init__(
        self, renderer: Renderer, folder: OutputFolder, options: BatchOptions, outcome: Outcome
    ) -> None:
        self._renderer = renderer
        self._folder = folder
        self._options = options
        self._outcome = outcome
        self._in_flight: deque[tuple[Source, Order]] = deque()
        self._areas: dict[str, list[float] | None] = {}

    def run(self, sources: Sequence[Source], executor: Executor) -> None:
        # Its version is new each time, since the table is of this run's inputs and failures.
        table = Origin(self._renderer.model.fingerprint, "", os.urandom(8).hex())
        if self._options.areas:
            self._folder.needs(names.AREAS, table)

        counted = executor.progress(sources, "segment", len(sources)) if sources[1:] else sources
        orders = self._orders(counted)
        if executor.can_fork and len(sources) >= _WORTH_FORKING:
            self._run_forked(orders, executor.jobs)
        unfinished = [order for _, order in self._in_flight]
        for rendered in executor.map(_render_file, chain(unfinished, orders), self._renderer):
            self._finish(rendered)

        if self._options.areas:
            staged = stage(self._folder.staging, lambda path: self._write_table(path, sources))
            self._folder.publish(names.AREAS, table, staged)

    def _run_forked(self, orders: Iterator[Order], jobs: int) -> None:
        """Until the first large image. Threads suit those as well, and share a memory budget."""
        from ilcseg.runtime.forks import map_forked

        # Loads the compiled code once, for all. At this width, that includes reducing an image.
        model = self._renderer.model
        width = (model.config.working_size or 64) + 1
        model.segment(np.zeros((48, width, 3), np.uint8))
        task = partial(_render_if_small, self._renderer, _budget(self._renderer) / jobs)
        with closing(map_forked(task, orders, jobs)) as results:
            for rendered in results:
                if rendered is None:
                    return
                self._finish(rendered)

    def _finish(self, rendered: Rendered | Failure) -> None:
        source, order = self._in_flight.popleft()
        try:
            self._publish(order, rendered)
        except Failure as failure:
            self._outcome.fail(source.path, str(failure))

    def _orders(self, sources: Iterable[Source]) -> Iterator[Order]:
        """Only what is left to do goes to the workers, so resuming is quick on a cluster too."""
        endings, areas = names.image_endings(self._options), self._options.areas
        for source in sources:
            try:
                origin = Origin.of(self._renderer.model.fingerprint, source.path)
                order = order_for(source.stem, origin, endings, areas, self._folder)
            except Failure as failure:
                self._outcome.fail(source.path, str(failure))
                continue
            if areas:
                self._areas[source.stem] = self._folder.areas(source.stem, origin)
            if order.is_empty:
                self._outcome.up_to_date += 1
            else:
                self._in_flight.append((source, order))
                yield order

    def _publish(self, order: Order, rendered: Rendered | Failure) -> None:
        if isinstance(rendered, Failure):
            raise Failure(str(rendered).removeprefix(f"{Path(order.origin.source)}: "))
        rendered.publish(order, self._folder)
        if rendered.areas:
            self._areas[order.stem] = rendered.areas
        self._outcome.segmented += 1

    def _write_table(self, path: Path, sources: Sequence[Source]) -> None:
        classes = self._renderer.model.classes
        blank: list[Cell] = [""] * (2 + len(classes))
        with writing_table(path, ["file", "status", "width", "height", *classes, "problem"]) as add:
            for source in sources:
                if problem := self._outcome.failures.get(source.path):
                    add([source.path, "failed", *blank, problem.removeprefix(f"{source.path}: ")])
                else:
                    status = "edited" if source.stem + names.MASK in self._folder.edited else "ok"
                    add([source.path, status, *(self._areas[source.stem] or ()), ""])


class _TooLarge(Exception):
    pass


def _budget(renderer: Renderer) -> float:
    # A predictor's own limit is what fits in its memory.
    return min(PIXELS_IN_FLIGHT, renderer.model.predictor.max_pixels)


def _render_file(renderer: Renderer, order: Order) -> Rendered | Failure:
    budget = _budget(renderer)
    with ExitStack() as held:
        return _attempt(renderer, order, lambda size: held.enter_context(holding(size, budget)))


def _render_if_small(renderer: Renderer, most: float, order: Order) -> Rendered | Failure | None:
    def admit(size: int) -> None:
        if size > most:
            raise _TooLarge

    try:
        return _attempt(renderer, order, admit)
    except _TooLarge:
        return None


def _attempt(
    renderer: Renderer, order: Order, admit: Callable[[int], object]
) -> Rendered | Failure:
    try:
        return _render(renderer, order, admit)
    except Failure as failure:
        return Failure(str(failure))  # Without the traceback, which holds on to the image.
    except MemoryError:
        return Failure("too large for the free memory; reduce it, or use fewer --jobs")


def _render(renderer: Renderer, order: Order, admit: Callable[[int], object]) -> Rendered:
    """A function of its own, so that the image is freed before its place is given up."""
    model = renderer.model
    with one_input():
        rgb = to_8bit(read_image(order.origin.source, renderer.max_pixels, admit), model.white)
        result = model.segment(rgb, copy=False)
    return renderer.render(order, rgb, result)
