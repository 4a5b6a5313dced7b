"""Which trainer a config needs, and all of its steps in one call."""

from importlib import import_module
from typing import Any, cast

from ilcseg.config import Config, DenseConfig
from ilcseg.model import Model
from ilcseg.training.protocol import Job, Trainer


def trainer_for(config: Config) -> Trainer[Any]:
    # Imported here, so that neither trainer's libraries slow the other's start.
    name = "dense" if isinstance(config, DenseConfig) else "region"
    return cast(Trainer[Any], import_module(f"ilcseg.training.{name}"))


def uses_cascade(config: Config) -> bool:
    return isinstance(config, DenseConfig) and config.cascade.enabled


def fit(job: Job[Any]) -> Model:
    """Train in memory, without artifacts."""
    trainer = trainer_for(job.config)
    extracted = trainer.extract(job)
    coded = trainer.codebook(job, extracted)
    arrays = trainer.train(job, extracted, coded)
    if uses_cascade(job.config):
        from ilcseg.training.dense import cascade

        arrays = cascade(job, extracted, coded, arrays)
    return Model(job.config, job.dataset.legend, job.dataset.white, arrays)
