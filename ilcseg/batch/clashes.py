"""Finds, before work starts, the outputs that would land on each other or on the user's data."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ilcseg.batch import names
from ilcseg.batch.inputs import Inputs
from ilcseg.batch.ledger import read_ledger
from ilcseg.batch.options import BatchOptions
from ilcseg.config.data import DataConfig
from ilcseg.errors import InputError
from ilcseg.io.images import IMAGE_SUFFIXES
from ilcseg.io.listing import find_files

#: A file's device and inode, which links and letter case don't disguise.
Identity = tuple[int, int]


def check_clashes(inputs: Inputs, out: Path, options: BatchOptions, data: DataConfig) -> None:
    outputs = _distinct_outputs(inputs, out, options)
    training = _training_folders(data)
    _spare_mask_folders(outputs, out, training)
    _spare_image_folders(outputs, out, training)

    frames = (name for video in inputs.videos for name in _frames_present(out, video.stem))
    present = {
        identity: name
        for name in chain(outputs, frames)
        if (identity := _identity(f"{out}/{name}"))
    }
    given = (source.path for source in chain(inputs.images, inputs.videos))
    _spare(chain(given, inputs.strays), present, "among the inputs")

    ours = read_ledger(out) if present else {}
    foreign = {identity: name for identity, name in present.items() if name not in ours}
    _spare(_files_in(chain.from_iterable(training)), foreign, "among the model's training data")


def _distinct_outputs(inputs: Inputs, out: Path, options: BatchOptions) -> dict[str, str]:
    """Each output's name, with its input. A video's first frame stands for all of them."""
    videos = {video.stem: video.path for video in inputs.videos}
    of_image = names.image_endings(options)
    of_video = (names.frame_stem("", 0) + names.MASK, *names.video_endings(options))
    outputs: dict[str, str] = {}
    clashes: dict[str, tuple[str, str]] = {}
    for sources, endings in ((inputs.videos, of_video), (inputs.images, of_image)):
        for path, stem in sources:
            folder, _, base = stem.rpartition("/")
            if folder in videos and base[0].isdigit():
                clashes[path] = videos[folder], folder
            for name in (stem + ending for ending in endings):
                other = outputs.setdefault(name, path)
                if other != path:
                    clashes.setdefault(path, (other, name))
    for path, (other, name) in clashes.items():
        more = f" (the first of {len(clashes)} such pairs)" if len(clashes) > 1 else ""
        raise InputError(
            f"{other} and {path} would share the output {out / name}{more}; "
            "rename one, or give each an output folder of its own"
        )
    return outputs


def _training_folders(data: DataConfig) -> list[tuple[Path, Path]]:
    """The folders of images and masks, in pairs. A public data set has them all under its root."""
    if data.root is None:
        return []
    pairs = [(data.images, data.masks), (data.test_images, data.test_masks)]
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


def _spare(paths: Iterable[str | Path], present: dict[Identity, str], role: str) -> None:
    for path in paths if present else ():
        if _identity(path) in present:
            raise InputError(
                f"{path} is {role}, and an output would replace it; give -o another folder"
            )


def _frames_present(out: Path, stem: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(out / stem) as entries:
        yield from (f"{stem}/{entry.name}" for entry in entries if entry.name[0].isdigit())


def _files_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in set(folders):
        if os.path.isdir(folder):  # noqa: PTH112  Unlike is_dir, it never raises.
            yield from find_files(folder, IMAGE_SUFFIXES)[0]


def _identity(path: str | Path) -> Identity | None:
    try:
        status = os.stat(path)  # noqa: PTH116  A Path would cost more than the call.
    except OSError:
        return None
    return status.st_dev, status.st_ino
