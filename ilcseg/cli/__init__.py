"""Parses and prints. Commands import what they need when they run, so `--help` is quick."""

# Importing a module adds its commands.
from ilcseg.cli import adopt, data, evaluate, feedback, segment, stages, tables, tools  # noqa: F401
from ilcseg.cli.app import main

__all__ = ["main"]
