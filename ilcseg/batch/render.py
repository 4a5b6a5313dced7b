"""Says what is left to make of a plane, makes it on any thread or worker, and publishes it."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ilcseg.batch.folder import OutputFolder
from ilcseg.batch.ledger import STAGING, Origin, Staged
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.outputs import File, Form, Output, Record, plan
from ilcseg.batch.planes import Plane
from ilcseg.io.atomic import writing


class Order(NamedTuple):
    """What is left to make for one plane."""

    stem: str
    origin: Origin
    form: Form
    endings: tuple[str, ...]


class Rendered(NamedTuple):
    origin: Origin
    #: By ending: each file with the digest of its labels, and each record's figures.
    files: dict[str, tuple[Staged, str | None]]
    records: dict[str, Any]


def order_for(
    stem: str,
    origin: Origin,
    form: Form,
    options: BatchOptions,
    folder: OutputFolder,
    only: Collection[Output] | None = None,
) -> Order:
    def is_missing(output: Output) -> bool:
        name, own = output.name(stem), output.origin(origin, options)
        if isinstance(output.maker, Record):
            return folder.figures(name, own) is None
        return folder.needs(name, own)

    outputs = plan(form, options).of_planes.values()
    missing = (o.ending for o in outputs if (only is None or o in only) and is_missing(o))
    return Order(stem, origin, form, tuple(missing))


def render(order: Order, plane: Plane) -> Rendered:
    outputs = plan(order.form, plane.job.options).of_planes
    rendered = Rendered(order.origin, {}, {})
    for ending in order.endings:
        maker = outputs[ending].maker
        if isinstance(maker, File):
            with staging_file(plane.job.out) as path:
                labels = maker.write(path, plane)
                is_frame = order.form is Form.VIDEO
                rendered.files[ending] = Staged.of(path), None if is_frame else labels
        elif isinstance(maker, Record):
            rendered.records[ending] = maker.measure(plane)
    return rendered


def publish(order: Order, rendered: Rendered, options: BatchOptions, folder: OutputFolder) -> None:
    for ending in order.endings:
        output = plan(order.form, options).of_planes[ending]
        name, origin = output.name(order.stem), output.origin(rendered.origin, options)
        if ending in rendered.files:
            folder.publish(name, origin, *rendered.files[ending])
        else:
            folder.keep(name, origin, rendered.records[ending])


@contextmanager
def staging_file(out: Path) -> Iterator[Path]:
    """A new name, without an image's suffix, so that nothing takes a partial file for an output."""
    with writing(out):
        yield out / f"{STAGING}/{os.urandom(8).hex()}"


def stage(out: Path, write: Callable[[Path], object]) -> Staged:
    with staging_file(out) as path:
        write(path)
        return Staged.of(path)
