"""The command line's root: how it starts, logs and ends."""

import io
import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from ilcseg.cli.output import Output
from ilcseg.errors import InputError
from ilcseg.paths import expanded
from ilcseg.pipeline.stages import STAGES
from ilcseg.runtime.limits import is_out_of_memory

log = logging.getLogger("ilcseg")

# In the order in which a newcomer meets them.
_COMMANDS = (
    *("demo", "init", "run", "segment", "evaluate", "adopt"),
    *("info", "feedback", "download", "tables"),
    *STAGES,
)


class _Commands(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        return sorted(self.commands, key=_COMMANDS.index)


class _Command(TyperCommand):
    """Shows arguments as the docs do, without typer's braces and Python's types."""

    def _arguments(self) -> list[tuple[str, str]]:
        arguments = (each for each in self.params if isinstance(each, TyperArgument))
        return [(each.metavar or "", each.help or "") for each in arguments]

    def collect_usage_pieces(self, ctx: object) -> list[str]:
        return [*(name for name, _ in self._arguments()), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = (each for each in self.get_params(ctx) if not isinstance(each, TyperArgument))
        records = filter(None, (each.get_help_record(ctx) for each in options))
        rows = [(names, text.removesuffix("  [x>=1]")) for names, text in records]
        for title, section in (("Arguments", self._arguments()), ("Options", rows)):
            if section:
                with formatter.section(title):
                    formatter.write_dl(section)


def _expanded(value: object) -> object:
    """A shell leaves the ~ in `--data=~/photos`."""
    if isinstance(value, list):
        return list(map(_expanded, value))
    return expanded(value) if isinstance(value, Path) else value


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Adds a command to `app`. A parameter that is a dataclass stands for its fields' options."""
    declared = signature(function).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)
    }

    def run(**given: object) -> None:
        values = {name: _expanded(value) for name, value in given.items()}
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in signature(group).parameters})
        function(**values)

    flat = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for parameter in (signature(groups[name]).parameters.values() if name in groups else [own])
    ]
    run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return app.command(function.__name__, cls=_Command, help=function.__doc__)(run)


app = typer.Typer(
    cls=_Commands,
    name="ilcseg",
    context_settings={"help_option_names": ["--help", "-h"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ilcseg {version('ilcseg')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Semantic segmentation on a CPU.

    Try `ilcseg demo`. For your own images: `init`, then `run`, then `segment`.
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 if some inputs failed, and 2 for wrong usage or input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the results.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with redirect_stdout(output := Output(sys.stdout)):
            status = _run(arguments)
        output.flush()
        if output.failure and not status:
            log.error("cannot write to standard output: %s; all else was done", output.failure)
            status = 2
        sys.exit(status)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _run(arguments: list[str] | None) -> int:
    try:
        return int(app(arguments, prog_name="ilcseg", standalone_mode=False) or 0)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "ilcseg")
        log.error("%s (see %s --help)", error.format_message().rstrip("."), command)
    except InputError as error:
        log.error("%s", error)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        log.error("out of memory; run again with more of it, fewer --jobs, or smaller images")
    return 2
