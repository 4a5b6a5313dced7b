"""Training in memory, without artifacts."""

from ilcseg.datasets.dataset import Dataset
from ilcseg.methods.protocol import Config, Job, SomeConfig, train
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor


def job_for(config: SomeConfig, dataset: Dataset, executor: Executor) -> Job[SomeConfig]:
    return Job(config, dataset.samples(dataset.train), dataset.legend.names, executor)


def fit(config: Config, dataset: Dataset, executor: Executor) -> Model:
    return Model(config, dataset.legend, dataset.profile, train(job_for(config, dataset, executor)))
