"""Works out what a user's images and labels mean: for a config, for scoring, or from arrays."""

from ilcseg.survey.configuring import init
from ilcseg.survey.matching import open_labelled
from ilcseg.survey.notes import Output, Request

__all__ = ["Output", "Request", "init", "open_labelled"]
