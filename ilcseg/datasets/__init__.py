"""One module for each layout on disk. Each has a `load` that gives a Dataset."""

from dataclasses import replace
from importlib import import_module

from ilcseg.arrays import Parallel
from ilcseg.config.data import DataConfig
from ilcseg.datasets import folders
from ilcseg.datasets.copies import serially
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.splits import spread
from ilcseg.errors import InputError
from ilcseg.io.rasters.profiling import learn_profile

__all__ = ["Dataset", "Pair", "open_dataset"]


def open_dataset(config: DataConfig, parallel: Parallel = serially) -> Dataset:
    """Lists a data set's pairs, checks that their files exist, and learns its images' profile."""
    if config.root is None:
        raise InputError("data.root: no data folder is given; pass --data DIR")
    if not config.root.exists():
        raise InputError(f"{config.root}: no such folder; pass the data's folder with --data DIR")
    if config.layout == "folders":
        dataset = folders.load(config, config.root, parallel)
    else:
        dataset = import_module(f"ilcseg.datasets.{config.layout}").load(config, config.root)
        _check_files(dataset, config)
    if config.validation:
        dataset = _for_tuning(dataset, config.validation)
    return profiled(dataset, config, parallel)


def profiled(dataset: Dataset, config: DataConfig, parallel: Parallel) -> Dataset:
    views = [pair.view for pair in dataset.train]
    profile = learn_profile(views, config.bands, config.pages, config.white, parallel)
    return replace(dataset, profile=profile)


def _check_files(dataset: Dataset, config: DataConfig) -> None:
    if not dataset.train or not (dataset.test or dataset.folds):
        split = "test" if dataset.train else "training"
        raise InputError(f"{config.root}: the {split} split has no images; check the folder")
    pairs = dataset.train + dataset.test
    missing = [path for s in pairs for path in (s.image, *s.masks) if not path.is_file()]
    if missing:
        more = f", like {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(f"{missing[0]}: is missing{more}; copy or unpack the data again")


def _for_tuning(dataset: Dataset, share: float) -> Dataset:
    """Tests on a part of the training split, taken evenly from the images of each class."""
    held: set[Pair] = set()
    for marks in {pair.marks for pair in dataset.train}:
        held.update(spread([pair for pair in dataset.train if pair.marks == marks], share))
    train = tuple(pair for pair in dataset.train if pair not in held)
    test = tuple(pair for pair in dataset.train if pair in held)
    if not test:
        raise InputError("data.validation: too few training images to hold any out; remove it")
    note = (
        f" Validation run: trained on {len(train)} of the training images and scored on the "
        f"other {len(test)}, not on the test split."
    )
    description = dataset.description + note
    return replace(
        dataset, train=train, test=test, folds=(), copies=0, final=(), description=description
    )
