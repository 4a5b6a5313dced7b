"""The tables that cover all of a model's results in a folder, with one writer each."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ilcseg.batch import names, outputs
from ilcseg.batch.areas import Areas, count_by_row, further_columns
from ilcseg.batch.folder import OutputFolder
from ilcseg.batch.inputs import Source, is_video
from ilcseg.batch.ledger import Entry, Origin
from ilcseg.batch.outcome import Failure
from ilcseg.batch.planes import Job, Subject
from ilcseg.batch.render import stage
from ilcseg.batch.results import Result, records_of
from ilcseg.batch.scenes import segmented
from ilcseg.io.masks import read_labels_like
from ilcseg.io.spreadsheet import Cell, distinct, writing_table
from ilcseg.runtime.executor import Executor

if TYPE_CHECKING:
    from ilcseg.measuring.review import Card

_UNMEASURED = "it was segmented without --areas, and has moved since or had other options"


class Line(NamedTuple):
    """An input, with its result or with why it has none."""

    file: str
    result: Result | None
    problem: str = ""


class Row(NamedTuple):
    file: str
    result: Result
    plane: int | None
    entry: Entry


@dataclass(frozen=True)
class Contents:
    job: Job
    folder: OutputFolder
    executor: Executor
    lines: Sequence[Line]

    def rows(self, output: outputs.Output, lines: Sequence[Line] | None = None) -> Iterator[Row]:
        for file, result, _ in self.lines if lines is None else lines:
            for plane, entry in records_of(self.folder, output, result) if result else ():
                assert result
                yield Row(file, result, plane, entry)


def lines_for(
    results: Mapping[str, Result],
    sources: Sequence[Source],
    failures: Mapping[str, str],
) -> list[Line]:
    """Earlier commands' results, and then this one's inputs in their order."""
    lines, left = [], dict.fromkeys(results)
    for path, stem in sources:
        result = results.get(stem)
        if problem := failures.get(path):
            lines.append(Line(path, None, problem.removeprefix(f"{path}: ")))
            if result and result.origin.source == os.path.realpath(path):
                left.pop(stem, None)
        elif result:
            lines.append(Line(path, result))
            left.pop(stem, None)
    earlier = (results[stem] for stem in sorted(left))
    return [
        *(Line(result.origin.given or result.origin.source, result) for result in earlier),
        *lines,
    ]


def _areas(path: Path, contents: Contents) -> None:
    classes, has_planes, units = contents.job.model.classes, False, set()
    for row in contents.rows(outputs.AREAS):
        has_planes |= row.plane is not None
        units.add(Areas.parse(row.entry.figures).unit)
    squared = sorted(unit for unit in units if unit)
    first = ["file", "status", "width", "height"]
    # The classes keep their names before the later columns do.
    named = distinct(
        [*classes, *["plane"] * has_planes, *further_columns(classes, squared)], [*first, "problem"]
    )
    header = [*first, *named[: len(classes)], "problem", *named[len(classes) :]]
    with writing_table(path, header) as add:
        for line in contents.lines:
            cells: list[Cell] = []
            for file, result, plane, entry in contents.rows(outputs.AREAS, [line]):
                areas = Areas.parse(entry.figures)
                edited = result.is_edited(plane)
                if areas.pixels is None and not edited:
                    mask = read_labels_like(
                        contents.job.out / min(result.masks), contents.job.model.legend
                    )
                    areas = areas._replace(pixels=count_by_row(mask, len(classes)).sum(0).tolist())
                cells = [file, "edited" if edited else "ok", areas.width, areas.height]
                cells += [*areas.share_cells(len(classes)), "" if areas.shares else "all nodata"]
                cells += [_plane(plane)] * has_planes
                add([*cells, *areas.further_cells(len(classes), squared)])
            if not cells:
                cells = [line.file, "unmeasured" if line.result else "failed"]
                cells += [*[""] * (2 + len(classes)), line.problem or _UNMEASURED]
                add(cells + [""] * (len(header) - len(cells)))


def _objects(path: Path, contents: Contents) -> None:
    from ilcseg.measuring.objects import COLUMNS

    has_planes = any(row.plane is not None for row in contents.rows(outputs.OBJECTS))
    with writing_table(path, ["file", *["plane"] * has_planes, *COLUMNS, "unit"]) as add:
        for file, _, plane, entry in contents.rows(outputs.OBJECTS):
            with (contents.folder.path / entry.name).open(encoding="utf-8") as objects:
                for line in objects:
                    add([file, *[_plane(plane)] * has_planes, *json.loads(line)])


def _review(path: Path, contents: Contents) -> None:
    rows = sorted(contents.rows(outputs.REVIEW), key=lambda row: -row.entry.figures[0])
    has_planes = any(row.plane is not None for row in rows)
    with writing_table(path, ["file", "doubt", *["plane"] * has_planes]) as add:
        for file, _, plane, entry in rows:
            add([file, f"{entry.figures[0]:.6f}", *[_plane(plane)] * has_planes])


def _review_page(path: Path, contents: Contents) -> None:
    """The few images that it shows are segmented again, so that no other needs a thumbnail."""
    from ilcseg.measuring.doubt import choose
    from ilcseg.measuring.review import page

    every = list(contents.rows(outputs.REVIEW))
    # An edited mask has been seen to.
    rows = [
        row
        for row in every
        if is_at_hand(row.result, contents.job) and not row.result.is_edited(row.plane)
    ]
    doubts, looks = ([row.entry.figures[part] for row in rows] for part in (0, 1))
    cards = [_card(contents, rows[index]) for index in choose(doubts, looks)]
    text = page(cards, contents.job.model.legend, len(every))
    path.write_text(text, "utf-8", "backslashreplace")


def _card(contents: Contents, row: Row) -> "Card":
    from ilcseg.measuring.review import card

    job, origin, (doubt, _, scale) = contents.job, row.result.origin, row.entry.figures
    subject = Subject(job.open(origin.source), origin, row.result.stem, scale, row.plane)
    name = row.file if row.plane is None else f"{row.file}, plane {row.plane}"
    with closing(segmented(job, subject, contents.executor)) as plane:
        return card(name, doubt, plane.picture, plane.labels, plane.legend)


def is_at_hand(result: Result, job: Job) -> bool:
    """Whether this command would make the same result again."""
    try:
        return result.origin.has_labels_of(job.origin(result.origin.source, result.origin.roi))
    except Failure:
        return False


def _plane(number: int | None) -> Cell:
    return "" if number is None else number


class Table(NamedTuple):
    name: str
    #: What it is put together from.
    output: outputs.Output
    write: Callable[[Path, Contents], None]

    def origin(self, job: Job) -> Origin:
        # New each time, since the table is of this run's inputs and failures too.
        return Origin(job.model.fingerprint, "", os.urandom(8).hex())

    def check(self, job: Job, folder: OutputFolder, coming: Collection[str] = ()) -> None:
        """Raises Failure if the file there must stay. The stems `coming` get new results."""
        folder.needs(self.name, self.origin(job))
        there = folder.entry(self.name)
        if job.options.overwrite or not there or not (folder.path / self.name).exists():
            return
        other, prefix = there.origin.model, self.output.folder
        for entry in folder.entries() if other != job.model.fingerprint else ():
            name = entry.name
            if entry.origin.model == other and name.endswith(self.output.ending):
                stem = name.removeprefix(prefix).removesuffix(self.output.ending)
                if not _is_replaced(stem, entry, folder, coming):
                    raise Failure(
                        f"{folder.path / self.name} holds another model's results, as for "
                        f"{entry.origin.source}; give -o another folder, or replace it with "
                        "--overwrite"
                    )

    def publish(self, contents: Contents) -> None:
        job, folder = contents.job, contents.folder
        self.check(job, folder)
        staged = stage(job.out, lambda path: self.write(path, contents))
        folder.publish(self.name, self.origin(job), staged)


def _is_replaced(plane: str, record: Entry, folder: OutputFolder, coming: Collection[str]) -> bool:
    """Whether a record is of a video, which no table covers, or its mask is no longer of it."""
    if is_video(record.origin.source):
        return True
    stem = (
        plane if Path(plane).name == Path(record.origin.source).stem else plane.rpartition("/")[0]
    )
    masks = (folder.entry(each + ending) for each in (stem, plane) for ending in names.MASKS)
    return stem in coming or any(m and m.origin.model != record.origin.model for m in masks)


_TABLES = (
    Table(names.AREAS, outputs.AREAS, _areas),
    Table(names.OBJECTS, outputs.OBJECTS, _objects),
    Table(names.REVIEW, outputs.REVIEW, _review),
    Table(names.REVIEW_PAGE, outputs.REVIEW, _review_page),
)


def tables_for(job: Job) -> list[Table]:
    return [table for table in _TABLES if getattr(job.options, table.output.option or "")]


def tables_left(job: Job, folder: OutputFolder) -> list[Table]:
    """Those that earlier commands wrote, and this one does not."""
    others = (table for table in _TABLES if table not in tables_for(job))
    return [
        table for table in others if folder.entry(table.name) and (job.out / table.name).exists()
    ]
