"""A trained chain: load, save, segment."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.errors import InputError
from ilcseg.imaging.tiling import Place
from ilcseg.io.artifacts import (
    FORMAT_VERSION,
    Artifact,
    Header,
    UnreadableArtifact,
    checksum,
    read_artifact,
    write_artifact,
)
from ilcseg.io.legend import Legend
from ilcseg.io.rasters import ArrayRaster, Raster
from ilcseg.io.rasters.profile import Profile, count_bands
from ilcseg.io.rasters.raster import MAX_BANDS
from ilcseg.io.rasters.scale import Choice, Scale, choose_scale
from ilcseg.io.rasters.suiting import check_suits
from ilcseg.methods import config_from_dict
from ilcseg.methods.areas import Calibration
from ilcseg.methods.migration import migrate
from ilcseg.methods.protocol import Config, Segmentation


class Result(Segmentation):
    """A method's segmentation, and which of its pixels are not nodata."""

    def __init__(
        self, found: Segmentation, valid: Array | None, calibration: Calibration | None
    ) -> None:
        self._found, self._valid, self._calibration = found, valid, calibration
        self.labels, self.gains = found.labels, found.gains

    @cached_property
    def valid(self) -> Array:
        """(H, W) bool. Where it is false, labels and probabilities mean nothing."""
        return np.ones(self.labels.shape, bool) if self._valid is None else self._valid

    @property
    def regions(self) -> Array | None:  # type: ignore[override]
        return self._found.regions

    def probability_rows(self, top: int, bottom: int) -> Array:
        return self._found.probability_rows(top, bottom)

    def areas_within(self, where: Array | None) -> Array:
        if self._valid is not None:
            where = self._valid if where is None else where & self._valid
        if self._calibration:
            return self._calibration.shares(self._found, where)
        return self._found.areas_within(where)


class Model:
    """All that segmenting needs. Threads can share one model, and it pickles."""

    def __init__(self, config: Config, legend: Legend, profile: Profile, arrays: Arrays) -> None:
        self.config = config
        self.legend = legend
        #: What it knows of its training images.
        self.profile = profile
        self.arrays = arrays
        self.predictor = config.predictor(legend.names, arrays)
        self.calibration = Calibration.read(arrays, len(legend.names))

    def __reduce__(self) -> tuple[Any, ...]:
        meta = class_meta(self.legend, self.profile)
        settings = self.config.model_dump(mode="json")
        return _unpickled, (FORMAT_VERSION, settings, meta, self.arrays, self.fingerprint)

    def __repr__(self) -> str:
        return f"<ilcseg model, preset {self.config.preset}, classes {', '.join(self.classes)}>"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.legend.names

    @cached_property
    def fingerprint(self) -> str:
        """Differs between any two models that could give different results."""
        checksums = {name: checksum(array) for name, array in self.arrays.items()}
        meta = class_meta(self.legend, self.profile)
        return _fingerprint(self.config.model_dump(mode="json"), meta, checksums)

    def changed(
        self,
        config: Config | None = None,
        legend: Legend | None = None,
        arrays: Arrays | None = None,
    ) -> "Model":
        return Model(
            config or self.config, legend or self.legend, self.profile, arrays or self.arrays
        )

    def with_bands(self, bands: Sequence[int]) -> "Model":
        """The same model, for images in which these bands, from 1, stand for its own."""
        used = self.profile.used
        if len(bands) != used or not 1 <= min(bands) <= max(bands) <= MAX_BANDS:
            raise InputError(
                f"the model takes {count_bands(used)}; give --bands as many numbers, from 1"
            )
        profile = replace(self.profile, bands=None, chosen=tuple(band - 1 for band in bands))
        model = Model(self.config, self.legend, profile, self.arrays)
        model.fingerprint = self.fingerprint
        return model

    def segment(
        self, image: Array, *, scale: Choice | None = None, force: bool = False, copy: bool = True
    ) -> Result:
        """Label an (H, W) or (H, W, bands) array of any real type. Colours are red, green, blue.

        NaN is nodata, and so is what a masked array hides. `scale` says how an image of another
        size relates to the training images: "fit" if it shows as much, "native" if its pixels are
        as large. `force` goes ahead with a grey image, or with values in other units.

        A result reads the image again for its probabilities, so it keeps a copy. `copy=False` saves
        that memory, for callers who leave the array as it is.
        """
        raster = ArrayRaster(image)
        self.check(raster, force)
        factor = self.scale_for([raster], scale).factor
        picture, valid = self.profile.picture(raster)
        is_callers = copy and np.may_share_memory(picture, image)
        return self.predict(picture.copy() if is_callers else picture, valid, factor)

    def check(self, raster: Raster, force: bool = False) -> None:
        """Refuses an image that does not fit the model."""
        if isinstance(raster, ArrayRaster):  # A file was held to its limit when it was opened.
            raster.check(self.predictor.max_pixels)
        check_suits(self.profile, raster, force)

    def scale_for(self, rasters: Sequence[Raster], asked: Choice | None = None) -> Scale:
        """The scale for images of one shape and pixel size, judged by a few of them."""
        config, windowed = self.config, bool(self.config.data.window)
        return choose_scale(
            self.profile, config.working_size, config.upright, rasters, asked, windowed
        )

    def predict(
        self,
        picture: Array,
        valid: Array | None = None,
        scale: float | None = None,
        place: Place | None = None,
    ) -> Result:
        """The last step of `segment`, for what `profile.picture` gave. It checks nothing."""
        return Result(self.predictor.predict(picture, scale, place), valid, self.calibration)

    def save(self, path: str | PathLike[str]) -> None:
        meta = class_meta(self.legend, self.profile)
        write_artifact(Path(path), "model", self.fingerprint, self.config, self.arrays, meta)


def load(path: str | PathLike[str]) -> Model:
    """Read and check a model file. The data that it was trained on need not exist."""
    return from_artifact(read_artifact(Path(path), "model"), Path(path))


def check_bands(config: Config, profile: Profile) -> None:
    """Refuses to train a method for photos on other bands."""
    if not config.takes_any_bands and profile.used not in (1, 3):
        raise InputError(
            f"the preset {config.preset} takes one or three bands, not {profile.used}; choose "
            "them with --bands (data.bands), or use the preset fast, which learns from all"
        )


def class_meta(legend: Legend, profile: Profile) -> dict[str, Any]:
    """What a model file holds beside its config and arrays."""
    return {"legend": asdict(legend), "images": asdict(profile)}


def stored_config(header: Header, path: Path) -> Config:
    try:
        return config_from_dict(migrate(header.settings, header.format))
    except InputError as error:
        raise UnreadableArtifact(
            f"{path} holds a config that this release does not know ({error})", "upgrade ilcseg"
        ) from error


def from_artifact(artifact: Artifact, path: Path) -> Model:
    try:
        model = _assembled(stored_config(artifact, path), artifact.meta, artifact.arrays)
    except (ValueError, LookupError, TypeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UnreadableArtifact(
            f"{path} is not a sound model: {reason}", "train it again"
        ) from error
    # Of what the file stores, so that no later release changes it.
    model.fingerprint = _fingerprint(artifact.settings, artifact.meta, artifact.checksums)
    return model


def _unpickled(
    version: int, settings: dict[str, Any], meta: dict[str, Any], arrays: Arrays, fingerprint: str
) -> Model:
    """Pickles name this function and nothing else of ours, so it stays here."""
    model = _assembled(config_from_dict(migrate(settings, version)), meta, arrays)
    model.fingerprint = fingerprint
    return model


def _assembled(config: Config, meta: Mapping[str, Any], arrays: Arrays) -> Model:
    images = {"white": meta["white"]} if "white" in meta else meta["images"]
    return Model(config, _legend(**meta["legend"]), Profile.from_json(dict(images)), arrays)


def _fingerprint(
    settings: Mapping[str, object], meta: Mapping[str, object], checksums: Mapping[str, int]
) -> str:
    parts = [
        {key: value for key, value in settings.items() if key != "data"},
        {key: value for key, value in meta.items() if key in ("legend", "white", "images")},
        checksums,
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def _legend(names: list[str], values: list[int], colours: list[list[int]]) -> Legend:
    if not len(names) == len(values) == len(colours):
        raise ValueError("its classes, values and colours differ in number")
    return Legend(tuple(names), tuple(values), tuple((r, g, b) for r, g, b in colours))
