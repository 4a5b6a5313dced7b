import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command

import ilcseg
from ilcseg.cli.app import app
from ilcseg.io.artifacts import write_artifact
from ilcseg.methods import METHODS, config_from_dict


def imported_by(*arguments):
    script = (
        "import atexit, sys\n"
        "atexit.register(lambda: print(*sys.modules))\n"
        "from ilcseg.cli import main\n"
        "main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"numba", "cv2", "h5py", "numpy", "pydantic", "rich"}


def test_segmenting_one_image_imports_only_what_it_needs(tiny_project):
    model = ilcseg.train("fast.yaml", workdir="work")
    model.segment(ilcseg.read_image("data/images/000.jpg"))  # Compiles.
    modules = imported_by("segment", "work/model.h5", "data/images/000.jpg", "-o", "out")
    assert "numba" in modules
    unwanted = {"skimage", "matplotlib", "jinja2", "distributed", "pooch", "liblinear", "rich"}
    assert not modules & (unwanted | {"ilcseg.training", "ilcseg.datasets", "scipy.sparse"})


@pytest.mark.parametrize("name", get_command(app).commands)
def test_every_command_explains_itself(cli, name):
    command = get_command(app).commands[name]
    assert command.help
    assert all(parameter.help for parameter in command.params)
    outcome = cli(name, "--help")
    assert outcome.code == 0
    assert cli(name, "-h").out == outcome.out
    assert not re.search(r"[{}]|<(str|path|list)|\[\[|>=", outcome.out)


def test_usage_reads_as_in_the_docs(cli):
    assert "ilcseg segment CONFIG|MODEL [INPUT]... [OPTIONS]\n" in cli("segment", "--help").out


def test_help_names_the_presets():
    (text,) = (
        each.help for each in get_command(app).commands["init"].params if each.name == "preset"
    )
    assert all(name in text for name in METHODS)
    assert f"default: {next(iter(METHODS))}" in text


@pytest.mark.parametrize("name", ["init", "segment", "feedback"])
def test_the_output_option_has_the_same_names_everywhere(name):
    spellings = [set(each.opts) for each in get_command(app).commands[name].params]
    assert {"-o", "--out", "--output"} in spellings


def test_a_tilde_is_the_home_folder_or_else_part_of_a_name(cli, tiny_project, monkeypatch):
    monkeypatch.setenv("HOME", str(tiny_project / "data"))
    assert cli("init", "~/images", "~/masks", "--output=~/mine.yaml").code == 0
    assert Path("data/mine.yaml").exists()
    Path("scenes.yaml").rename("~draft.yaml")
    Path("data/images/000.jpg").rename("~draft.jpg")
    assert cli("run", "~draft.yaml").code == 0
    assert cli("segment", "~draft.yaml", "~draft.jpg", "-o", "~drafts").code == 0
    assert Path("~drafts/~draft.png").exists()


def test_text_that_the_terminal_cannot_show_is_escaped(tmp_path):
    config = config_from_dict({"data": {"layout": "folders", "root": "forêt"}})
    write_artifact(tmp_path / "a.h5", "extract", "", config, {})
    command = [sys.executable, "-m", "ilcseg", "info", tmp_path / "a.h5"]
    assert rb"for\xeat" in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )


@pytest.mark.parametrize(
    ("arguments", "status", "stream", "text"),
    [(["--version"], 0, "stdout", "ilcseg "), (["info", "none.h5"], 2, "stderr", "none.h5")],
)
def test_the_process_ends_with_its_status_and_all_its_output(arguments, status, stream, text):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-m", "ilcseg", *arguments]
    ended = subprocess.run(command, env=buffered, capture_output=True, text=True)
    assert ended.returncode == status
    assert text in getattr(ended, stream)


def test_version(cli):
    assert cli("--version").out == f"ilcseg {version('ilcseg')}\n"


def test_no_command_lists_the_commands(cli):
    assert cli().out == cli("--help").out


@pytest.mark.parametrize(
    ("arguments", "named", "command"),
    [
        ("rnu", "rnu", "ilcseg"),
        ("--bad", "--bad", "ilcseg"),
        ("run", "CONFIG", "ilcseg run"),
        ("run scenes --jobs 0", "--jobs", "ilcseg run"),
        ("init a b --hodlout 0.1", "--holdout", "ilcseg init"),
    ],
)
def test_wrong_usage_gets_one_line_and_exits_with_2(cli, arguments, named, command):
    outcome = cli(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    (line,) = outcome.err.splitlines()
    assert line.startswith("error: ")
    assert named in line
    assert line.endswith(f"(see {command} --help)")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("segment work data/images -o out", "give its model, work/model.h5"),
        ("segment data/images -o out", "which comes first"),
        ("segment data/images/000.jpg work/model.h5 -o out", "which comes first"),
        ("info fast.yaml", "is a config"),
        ("evaluate work/model.h5", "evaluate MODEL IMAGES LABELS -o OUT"),
        ("run work/model.h5", "is a model or another artifact"),
    ],
)
def test_a_file_in_the_wrong_role_is_told_apart(cli, tiny_project, arguments, expected):
    Path("work").mkdir()
    config = config_from_dict({"data": {"layout": "folders"}})
    write_artifact(Path("work/model.h5"), "model", "", config, {})
    outcome = cli(*arguments.split())
    assert outcome.code == 2
    assert expected in outcome.err


def test_regions_change_without_training_whether_model_or_config_is_given(cli, tiny_project):
    def masks(source, out, *options):
        outcome = cli("segment", source, "data/images", "-o", out, *options)
        assert outcome.code == 0, outcome.err
        return [path.read_bytes() for path in sorted(Path(out).glob("*.png"))]

    seed, change = ("--set", "seed=1"), ("--set", "regions.min_area=0.2")
    assert cli("run", "scenes.yaml", *seed).code == 0
    changed = masks("work/scenes/model.h5", "a", *change)
    assert masks("scenes.yaml", "b", *seed, *change) == changed != masks("scenes.yaml", "c", *seed)
    assert "stale" in cli("segment", "scenes.yaml", "data/images", "-o", "d", *change).err
    assert cli("run", "scenes.yaml", *change).code == 0
    assert masks("scenes.yaml", "e", *change)


@pytest.mark.parametrize(
    ("source", "expected"),
    [("work/scenes/model.h5", "only how it finds"), ("scenes.yaml", "is stale")],
)
def test_the_regions_trained_on_cannot_change_afterwards(cli, tiny_project, source, expected):
    assert cli("run", "scenes.yaml").code == 0
    change = "--set", "regions.train_on=labelled"
    outcome = cli("segment", source, "data/images", "-o", "out", *change)
    assert outcome.code == 2
    assert expected in outcome.err
    assert not Path("out").exists()
