"""Parses and prints. Commands import what they need when they run, so `--help` is quick."""

from ilcseg.cli import feedback, stages, tools  # noqa: F401  Importing a module adds its commands.
from ilcseg.cli.app import main

__all__ = ["main"]
