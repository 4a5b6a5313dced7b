"""The command line of the scripts that train one config on random draws of its images."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ilcseg.errors import InputError
from ilcseg.methods import load_config
from ilcseg.methods.protocol import Config
from ilcseg.runtime.executor import Executor


class DrawsParser(argparse.ArgumentParser):
    def __init__(self, description: str | None, draws: int) -> None:
        super().__init__(description=description)
        add = self.add_argument
        add("config", nargs="?", default="stanford-fast", help="default: %(default)s")
        add("--data", type=Path, help="the data's folder")
        add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a config value")
        add("--draws", type=int, default=draws, help="default: %(default)s")
        add("--jobs", type=int, help="threads (default: all)")

    def run(self, report: Callable[[Config, argparse.Namespace, Executor], str]) -> None:
        """Print the report, or one line if the input is at fault."""
        arguments = self.parse_args()
        try:
            config = load_config(arguments.config, arguments.set, arguments.data)
            with Executor(arguments.jobs) as executor:
                print(report(config, arguments, executor))
        except InputError as error:
            self.exit(2, f"error: {error}\n")
