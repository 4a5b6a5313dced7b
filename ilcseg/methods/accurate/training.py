"""The stage that finishes a model."""

from ilcseg.arrays import Arrays, group, under
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.accurate.fitting import examples, fit_head
from ilcseg.methods.protocol import Job, Made


def train(job: Job[AccurateConfig], made: Made) -> Arrays:
    extracted = made["extract"]
    network = group(extracted, "network")
    width = network["first"].size * len(job.config.features.layers)
    return {
        "frequencies": extracted["frequencies"],
        **under("network", network),
        **under("layers", fit_head(job, examples(extracted), width)),
    }
