"""A config's work folder: where its artifacts lie, and whether they are up to date."""

import logging
import time
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ilcseg.arrays import Arrays, group
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset
from ilcseg.io.artifacts import (
    Artifact,
    Header,
    UnreadableArtifact,
    checksum,
    read_artifact,
    read_header,
    write_artifact,
)
from ilcseg.io.locks import lock_folder
from ilcseg.methods.protocol import Config, Job, Made
from ilcseg.model import Model, class_meta, from_artifact
from ilcseg.pipeline.fingerprints import (
    digest,
    file_digest,
    pairs_digest,
    reading_settings,
)
from ilcseg.pipeline.fit import delivered, finish, job_for, origins
from ilcseg.pipeline.ownership import check_free, keep, make_room
from ilcseg.pipeline.taught import unlabelled_files
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")

# Raise one when the same inputs give that artifact other contents.
_MODEL_VERSION = 3
_SEGMENT_VERSION = 2


class Workspace:
    """Results lie in `folder`. Caches lie in `cache`, which several workspaces can share."""

    def __init__(
        self,
        config: Config,
        folder: Path,
        executor: Executor,
        cache: Path | None = None,
        dataset: Dataset | None = None,
    ) -> None:
        """A `dataset` takes the place of the config's."""
        self._dataset = dataset
        self.config = config
        self.folder = folder
        self.cache = cache or folder
        self.executor = executor
        #: The method's steps, by their stages' names.
        self.steps = {step.stage: step for step in config.steps()}
        #: Whether the one stage `teach` takes those steps, in work folders of its own.
        self.is_taught = config.data.unlabelled is not None
        #: The stages of training.
        self.stages = stages = ("teach",) if self.is_taught else tuple(self.steps)
        #: The stage that finishes the model.
        self.last_stage = stages[-1]
        #: What each kind is made from. The last one depends on the others.
        self.inputs = {stage: stages[:place] for place, stage in enumerate(stages)}
        self.inputs |= {"model": stages, "segment": ("teach",) * self.is_taught + ("model",)}
        self._held: dict[str, Artifact] = {}

    @cached_property
    def dataset(self) -> Dataset:
        return self._dataset or open_dataset(self.config.data, self.executor.threads)

    @cached_property
    def unlabelled(self) -> dict[str, Path]:
        return unlabelled_files(self.config.data, self.dataset, self.folder)

    def lock(self) -> AbstractContextManager[None]:
        """Hold it while writing, so that the folder's results all come from one run."""
        self.fingerprint("model")  # Missing data is found before any folder is made.
        return lock_folder(self.folder)

    def path(self, kind: str) -> Path:
        if kind not in self.steps:
            return self.folder / f"{kind}.h5"
        variants = (self.steps[stage].variant for stage in (*self.inputs[kind], kind))
        return self.cache / f"{'-'.join((kind, *filter(None, variants)))}.h5"

    def fingerprint(self, kind: str) -> str:
        inputs = self.inputs[kind]
        earlier = self.fingerprint(inputs[-1]) if inputs else self._training_data
        if kind == "segment":
            return digest(kind, _SEGMENT_VERSION, earlier, self._test_data)
        data, method = self.config.data, self.config.model_dump(mode="json", exclude={"data"})
        if kind == "model":
            return digest(kind, _MODEL_VERSION, earlier, method, data.calibrate_areas)
        if kind == "teach":
            versions = [_MODEL_VERSION, _SEGMENT_VERSION, *(s.version for s in self.steps.values())]
            others = self._test_data, self._unlabelled_data, data.teacher, data.calibrate_areas
            return digest(kind, versions, earlier, method, others)
        step = self.steps[kind]
        settings = self.config.model_dump(mode="json", include=set(step.sections))
        return digest(kind, step.version, earlier, settings)

    def is_current(self, kind: str) -> bool:
        """Whether the file's header matches this config and data. `read` checks the arrays too."""
        try:
            self._check(kind, read_header(self.path(kind), kind))
        except UnreadableArtifact:
            return False
        return True

    def holds(self, kind: str) -> bool:
        """Whether this workspace has just read or written the artifact."""
        return kind in self._held

    def read(self, kind: str) -> Artifact:
        """The up-to-date artifact, which then stays in memory until the model is written."""
        if kind not in self._held:
            path = self.path(kind)
            try:
                self._check(kind, read_header(path, kind))
                # Again, as another run may have replaced a shared cache in between.
                self._check(kind, artifact := read_artifact(path, kind))
            except UnreadableArtifact as error:
                command = self.last_stage if kind == "model" else kind
                raise UnreadableArtifact(
                    error.problem, f"make it with `ilcseg {command}` or `ilcseg run`"
                ) from error
            self._held[kind] = artifact
        return self._held[kind]

    def write(self, kind: str, arrays: Arrays, meta: dict[str, Any] | None = None) -> Path:
        """Store an artifact. `meta["seconds"]`, if given, is the time that its stage took."""
        meta = dict(meta or {})
        held = [self._held[earlier] for earlier in self.inputs[kind] if earlier in self._held]
        # Each file carries its inputs' times, so that they outlive the caches.
        meta["stage_seconds"] = dict(held[-1].meta["stage_seconds"]) if held else {}
        if "seconds" in meta:
            meta["stage_seconds"]["calibrate" if kind == "model" else kind] = meta["seconds"]
        path = self.path(kind)
        if kind != "model":  # `publish` keeps what that name held.
            make_room(path)
        self._held[kind] = write_artifact(
            path, kind, self.fingerprint(kind), self.config, arrays, meta
        )
        return path

    def make(self, kind: str) -> Path:
        """Run a step of training, and store its arrays. The last one's are also the model."""
        check_free(map(self.path, (kind, "model") if kind == self.last_stage else (kind,)))
        made = self._made(kind)
        start = time.perf_counter()
        arrays = self.steps[kind].function(self._job(), made)
        seconds = time.perf_counter() - start
        path = self.write(kind, arrays, {"seconds": seconds})
        log.info("%s: %.1f s", kind, seconds)
        return self.publish() if kind == self.last_stage else path

    def publish(self) -> Path:
        """Finish the model and write model.h5, keeping any other model of that name."""
        made, meta = self._made("model"), class_meta(self.dataset.legend, self.dataset.profile)
        if self.is_taught:
            arrays = group(made["teach"], "model")
        else:
            start = time.perf_counter()
            arrays = finish(self._job(), made, *origins(delivered(self.dataset), self.executor))
            meta["seconds"] = time.perf_counter() - start
            log.info("calibrate: %.1f s", meta["seconds"])
        _keep_other_model(self.path("model"), arrays)
        path = self.write("model", arrays, meta)
        self._held = {"model": self._held["model"]}
        return path

    def model(self) -> Model:
        return from_artifact(self.read("model"), self.path("model"))

    def seconds(self) -> dict[str, float]:
        """How long each stage took, for the stages that are up to date."""
        seconds: dict[str, float] = {}
        for kind in filter(self.is_current, self.inputs):
            seconds |= read_header(self.path(kind)).meta["stage_seconds"]
        return seconds

    def _job(self) -> Job[Config]:
        return job_for(self.config, delivered(self.dataset), self.executor)

    def _made(self, kind: str) -> Made:
        return {earlier: dict(self.read(earlier).arrays) for earlier in self.inputs[kind]}

    @cached_property
    def _training_data(self) -> str:
        dataset = delivered(self.dataset)
        files = pairs_digest(dataset.train, self.executor.threads)
        return digest(
            files,
            class_meta(dataset.legend, dataset.profile),
            reading_settings(self.config.data),
            self.config.seed,
        )

    @cached_property
    def _test_data(self) -> str:
        dataset = self.dataset
        names = [[pair.name for pair in part] for part in (dataset.train, *dataset.folds)]
        return digest(pairs_digest(dataset.test, self.executor.threads), names)

    @cached_property
    def _unlabelled_data(self) -> str:
        files = self.unlabelled
        return digest([*files], self.executor.threads(file_digest, files.values()))

    def _check(self, kind: str, header: Header) -> None:
        if header.fingerprint != self.fingerprint(kind):
            raise UnreadableArtifact(
                f"{self.path(kind)} is stale (the config, data or release has changed)",
                "make it again",
            )


def _keep_other_model(path: Path, arrays: Arrays) -> None:
    """Copy a model that is about to be replaced, unless the stages wrote it with these weights."""
    check_free([path])
    if not path.exists():
        return
    with suppress(UnreadableArtifact):
        header = read_header(path, "model")
        weights = {name: checksum(a) for name, a in arrays.items() if not name.startswith("areas/")}
        if "stage_seconds" in header.meta and weights.items() <= header.checksums.items():
            return
    log.warning("%s held another model, which is kept as %s", path, keep(path, "earlier-models"))
