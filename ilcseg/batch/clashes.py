"""Finds, before work starts, the outputs that would land on each other or on the user's data."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

from ilcseg.batch.inputs import Inputs, Source, is_video, may_be_rich, peek
from ilcseg.batch.ledger import read_ledger
from ilcseg.batch.names import plane_stem
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.outcome import Failure
from ilcseg.batch.outputs import STACK, File, Form, form_of, plan
from ilcseg.batch.planes import Job
from ilcseg.config.data import DataConfig
from ilcseg.errors import InputError
from ilcseg.io.listing import find_files
from ilcseg.io.rasters import IMAGE_SUFFIXES

#: A file's device and inode, which links and letter case don't disguise.
Identity = tuple[int, int]


def check_clashes(inputs: Inputs, out: Path, job: Job) -> None:
    outputs = _distinct_outputs(inputs, out, job.options)
    training = _training_folders(job.model.config.data)
    _spare_mask_folders(outputs, out, training)
    _spare_image_folders(outputs, out, training)

    sequences = chain(inputs.videos, (s for s in inputs.images if may_be_rich(s.path)))
    planes = {name: path for path, stem in sequences for name in _planes_present(out, stem)}
    present: dict[Identity | None, tuple[str, str]] = {
        identity: (name, path)
        for name, path in chain(outputs.items(), planes.items())
        if (identity := _identity(f"{out}/{name}"))
    }
    stems = dict(chain(inputs.images, inputs.videos)) if present else {}

    def spare(paths: Iterable[str | Path], names: Container[str], role: str) -> None:
        for path in paths if present else ():
            name, source = present.get(_identity(path), ("", ""))
            if name and name not in names and _is_made(name, Source(source, stems[source]), job):
                raise InputError(
                    f"{path} is {role}, and an output would replace it; give -o another folder"
                )

    spare(chain(stems, inputs.strays, inputs.rois.values()), (), "among the inputs")
    ours = read_ledger(out) if present else {}
    if any(name not in ours for name, _ in present.values()):
        spare(_files_in(chain.from_iterable(training)), ours, "among the model's training data")


@cache
def _endings(form: Form, options: BatchOptions) -> tuple[str, ...]:
    """Of the files that users see. A sequence's first plane stands for all of them."""
    of_planes, summaries = plan(form, options)
    first = plane_stem("", 0 if form in STACK | Form.VIDEO else None)
    files = (o for o in of_planes.values() if isinstance(o.maker, File) and not o.folder)
    return *(first + output.ending for output in files), *summaries


def _distinct_outputs(inputs: Inputs, out: Path, options: BatchOptions) -> dict[str, str]:
    """The name of each output that an input may have, whatever its header says, with that input."""
    videos = {video.stem: video.path for video in inputs.videos}
    plain = _endings(form_of(None, options), options)
    # A stack's planes are left to the ledger, since few TIFFs are stacks.
    maps = Form.MAP_PNG if options.format == "png" else Form.MAP_TIFF
    rich = tuple(dict.fromkeys(plain + _endings(maps, options)))
    outputs: dict[str, str] = {}
    clashes: dict[str, tuple[str, str]] = {}
    for path, stem in chain(inputs.videos, inputs.images):
        folder, _, base = stem.rpartition("/")
        if folder in videos and base[0].isdigit():
            clashes[path] = videos[folder], folder
        endings = rich if may_be_rich(path) else plain
        for ending in _endings(Form.VIDEO, options) if is_video(path) else endings:
            other = outputs.setdefault(stem + ending, path)
            if other != path:
                clashes.setdefault(path, (other, stem + ending))
    for path, (other, name) in clashes.items():
        more = f" (the first of {len(clashes)} such pairs)" if len(clashes) > 1 else ""
        raise InputError(
            f"{other} and {path} would share the output {out / name}{more}; "
            "rename one, or give each an output folder of its own"
        )
    return outputs


def _is_made(name: str, source: Source, job: Job) -> bool:
    """Whether the input does have this output, now that its header is worth reading."""
    try:
        form = Form.VIDEO if is_video(source.path) else form_of(peek(job, source.path), job.options)
    except Failure:
        return False
    ending = re.sub(r"^/\d+", plane_stem("", 0), name.removeprefix(source.stem))
    return ending in _endings(form, job.options)


def _training_folders(data: DataConfig) -> list[tuple[Path, Path]]:
    """The folders of images and masks, in pairs. A public data set has them all under its root."""
    if data.root is None:
        return []
    pairs = [(data.images, data.masks), (data.test_images, data.test_masks)]
    if data.adopted:
        pairs.append((data.adopted / "images", data.adopted / "masks"))
    return [
        ((data.root / images).resolve(), (data.root / masks).resolve())
        for images, masks in (pairs if data.layout == "folders" else [(Path(), Path())])
        if images and masks
    ]


def _spare_mask_folders(
    outputs: Iterable[str], out: Path, training: list[tuple[Path, Path]]
) -> None:
    """Even a new file there does harm: the next training would take a prediction for the truth."""
    real_out = out.resolve()
    for subfolder in {name.rpartition("/")[0] for name in outputs}:
        folder = (out / subfolder).resolve()
        for images, masks in training:
            # A folder that holds the images too is a whole project's, and may hold its results.
            own_place = images.is_relative_to(masks) and masks in real_out.parents
            if folder.is_relative_to(masks) and not own_place:
                raise InputError(
                    f"{masks} holds the model's training masks, so nothing is written there; "
                    "give -o another folder"
                )


def _spare_image_folders(
    outputs: dict[str, str], out: Path, training: list[tuple[Path, Path]]
) -> None:
    """A mask beside a training image has its stem, and would stop the next training."""
    places = {(name.rpartition("/")[0], os.path.split(path)[0]) for name, path in outputs.items()}
    for subfolder, source in places:
        folder = (out / subfolder).resolve()
        if folder == Path(source).resolve() and any(
            folder.is_relative_to(images) for images, _ in training
        ):
            raise InputError(
                f"{folder} holds the model's training images, so no mask is written beside them; "
                "give -o another folder"
            )


def _planes_present(out: Path, stem: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(f"{out}/{stem}") as entries:
        yield from (f"{stem}/{entry.name}" for entry in entries if entry.name[0].isdigit())


def _files_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in set(folders):
        if os.path.isdir(folder):  # noqa: PTH112  Unlike is_dir, it never raises.
            yield from find_files(folder, IMAGE_SUFFIXES)[0]
        else:
            yield folder  # A single image, mask or file of labels.


def _identity(path: str | Path) -> Identity | None:
    try:
        status = os.stat(path)  # noqa: PTH116  A Path would cost more than the call.
    except OSError:
        return None
    return status.st_dev, status.st_ino
