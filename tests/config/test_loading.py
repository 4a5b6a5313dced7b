import time
from pathlib import Path

import pytest

from ilcseg import InputError
from ilcseg.config.loading import shipped_configs
from ilcseg.methods import config_from_dict, load_config, with_values
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.scenes.config import ScenesConfig

CLEAN = """\
preset: ilc
seed: 3
data:
  layout: folders
  root: photos
  labels:
    - {name: no, value: 007}
    - name: 007
      colour: "#FF0000"
  ignore: [255]
  always_train: [000032, 1e3, true]
classifier:
  cost: 1e-3
codebook:
  words: 5e4
cascade:
  enabled: no
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, *overrides, **options):
        path = tmp_path / "project" / "config.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path, overrides, **options)

    return from_text


def test_the_schema_decides_what_is_text_and_what_is_a_number(load):
    config = load(CLEAN)
    assert [label.name for label in config.data.labels] == ["no", "007"]
    assert config.data.labels[0].value == 7
    assert config.data.always_train == ("000032", "1e3", "true")
    assert config.data.ignore == (255,)
    assert config.classifier.cost == 0.001
    assert config.codebook.words == 50_000
    assert config.cascade.enabled is False


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", " \t\n\t\n"),
        CLEAN.rstrip(),
        "---\n" + CLEAN,
        CLEAN + "regions:\n  # kind: guided\n",
    ],
    ids=["bom", "crlf", "cr", "blank", "trailing", "no-newline", "marker", "empty-section"],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("cost:", "cots:", ["line 13", "`classifier.cots`", "did you mean `cost`"]),
        ("layout:", "layuot:", ["line 4", "did you mean `layout`"]),
        ("colour:", "color:", ["line 9", "`data.labels[1].color`", "did you mean `colour`"]),
        ("  cost:", "cost:", ["line 13", "`cost` belongs under `classifier:`"]),
        ("seed: 3", "codebook.kind: hkm", ["line 2", "`kind` belongs under `codebook:`"]),
        ("cost:", "zzz:", ["line 13", "solver"]),
        ("seed: 3", "seed: 3\nseed: 4", ["line 3", "`seed` is repeated"]),
        ("seed: 3", "cascade:\n  enabled: yes", ["line 17", "`cascade` is repeated"]),
        ("seed: 3", "seed: many", ["line 2", "`seed`", "integer", "'many'"]),
        ("seed: 3", "seed: 1.5", ["line 2", "integer"]),
        ("seed: 3", "seed:", ["line 2", "has no value"]),
        ("1e-3", "0,001", ["line 13", "number", "'0,001'"]),
        ("1e-3", "nan", ["line 13", "finite"]),
        ("1e-3", "-1", ["line 13", "greater than 0"]),
        ("ilc", "quick", ["line 1", "fast, ilc, scenes"]),
        ("folders", "folder", ["line 4", "'folders'"]),
        ("  layout: folders\n", "", ["line 3", "`data.layout` is missing"]),
        ('"#FF0000"', "#FF0000", ["line 9", "quotes"]),
        ("[255]", "255", ["line 10", "list"]),
        ("[255]", "[70000]", ["line 10", "`data.ignore[0]`", "65535"]),
        ("[255]", "[255", ["line 11", "YAML"]),
        ("preset: ", "preset:\N{NO-BREAK SPACE}", ["no-break space"]),
        ("  cost", "\tcost", ["line 13", "tab"]),
        ("photos", r'"C:\Users"', ["line 5", "single quotes"]),
        ("cascade:\n  enabled: no", "cascade: no", ["line 16", "section"]),
        ("layout: folders", "layout: voc2007", ["line 3", "for the layout folders"]),
        ("5e4", "500.000", ["line 15", "`codebook.words`", "without the dot"]),
        ("cost: ", "cost:", ["line 12", "space after"]),
        ("value: 007", "value:7", ["line 7", "space after"]),
        ("preset: ilc", "```yaml\npreset: ilc", ["line 1", "backtick"]),
        ("seed: 3", "seed: &a [*a]", ["alias"]),
    ],
)
def test_a_mistake_gets_one_line_with_its_place(load, old, new, expected):
    with pytest.raises(InputError) as caught:
        load(CLEAN.replace(old, new))
    message = str(caught.value)
    assert "\n" not in message
    for part in ["config.yaml", *expected]:
        assert part in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "not a config"),
        (b"- a\n- b\n", "not a config"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (b"#" * 2_000_001, "limit"),
    ],
    ids=["empty", "list", "utf-16", "utf-16-without-bom", "huge"],
)
def test_other_files_are_refused(load, content, expected):
    with pytest.raises(InputError, match=expected):
        load(content)


def test_paths_start_from_the_file_but_typed_ones_from_the_current_folder(
    load, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert load(CLEAN).data.root == tmp_path / "project" / "photos"
    assert load(CLEAN, data=Path("other")).data.root == tmp_path / "other"
    assert load(CLEAN, "data.root=a #1: b").data.root == tmp_path / "a #1: b"
    data = load(CLEAN, "data.test_list=test.txt").data
    assert (data.root, data.test_list) == (tmp_path / "project" / "photos", tmp_path / "test.txt")


def test_overrides_change_only_their_keys(load):
    config = load(CLEAN, "classifier.bins=[1, 2]", "seed=1", "seed=2", "codebook.words=null")
    assert (config.classifier.bins, config.classifier.cost) == ((1, 2), 0.001)
    assert (config.seed, config.codebook.words) == (2, None)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("seed", "KEY=VALUE"),
        ("seed=x", "--set seed: `seed` should be"),
        ("codbook.kind=erf", "--set codbook.kind: .*did you mean `codebook`"),
        ("working_size=480", r"did you mean `features\.working_size`"),
        ("data.labels.0.name=sky", r"set whole.*data\.labels="),
        ("features.sizes[0]=8", r"set whole.*features\.sizes="),
        ("data=x", "should be a section"),
        ("classifier.bins=[1,", "--set classifier.bins: not valid YAML"),
        ("classifier.bins=[1]", "--set classifier.bins: .*too few"),
    ],
)
def test_a_wrong_override_is_named(load, override, expected):
    with pytest.raises(InputError, match=expected):
        load(CLEAN, override)


def test_the_preset_chooses_the_schema_and_yields_to_the_file():
    data = {"layout": "voc2007"}
    assert isinstance(config_from_dict({"preset": "scenes", "data": data}), ScenesConfig)
    default = config_from_dict({"data": data})
    assert isinstance(default, FastConfig)
    assert (default.preset, default.codebook.words) == ("fast", 163_840)
    changed = config_from_dict({"data": data, "codebook": {"trees": 5}}).codebook
    assert (changed.trees, changed.words) == (5, 163_840)


@pytest.mark.parametrize(
    ("preset", "key"),
    [
        *(("fast", f"classifier.{k}") for k in ("loss", "solver", "positive_weight", "memory")),
        *(("fast", key) for key in ("cascade.enabled", "regions.bandwidth")),
        *(("ilc", key) for key in ("classifier.loss", "classifier.hidden", "regions.smoothing")),
    ],
)
def test_a_method_refuses_a_key_that_it_does_not_read(preset, key):
    with pytest.raises(InputError, match=rf"{key}.*unknown key"):
        load_config({"preset": preset, "data": {"layout": "voc2007"}}, {key: 1})


def test_with_values_checks_and_copies(load):
    config = load(CLEAN)
    assert with_values(config, {"codebook.kind": "hkm"}) == load(CLEAN, "codebook.kind=hkm")
    with pytest.raises(InputError, match=r"codebook\.kind"):
        with_values(config, {"codebook.kind": "tree"})


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_load_by_name_and_survive_storing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()  # A data folder of the same name is no obstacle.
    config = load_config(name, data=name)
    assert config.data.root == tmp_path / name
    assert config_from_dict(config.model_dump(mode="json")) == config


def test_an_unknown_name_lists_the_shipped_configs():
    with pytest.raises(InputError, match=r"other does not exist.*graz02.*scenes"):
        load_config("other")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("scnes", "scenes"),
        ("configs/graz02.yaml", "graz02"),
        ("mine", "mine.yaml"),
        ("mine.yml", "mine.yaml"),
    ],
)
def test_a_near_miss_gets_the_name(typed, meant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(CLEAN)
    with pytest.raises(InputError, match=f"did you mean `{meant}`"):
        load_config(typed)


@pytest.mark.parametrize("written", ["folds: 5", "holdout: 0.1", "test_list: a.txt"])
@pytest.mark.parametrize("override", ["data.holdout=0.2", "data.holdout=0.3", "data.folds=3"])
def test_a_split_in_an_override_replaces_the_files(load, written, override):
    text = CLEAN.replace("  ignore:", f"  {written}\n  ignore:")
    assert load(text, override) == load(CLEAN, override)


def test_an_override_keeps_the_rest_of_its_own_split(load):
    text = CLEAN.replace("  ignore:", "  train_list: a.txt\n  ignore:")
    assert load(text, "data.test_list=b.txt").data.train_list == Path("a.txt")
    assert load(text, "data.folds=null").data.train_list == Path("a.txt")


def _aliases(first, count):
    lines = (f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * count)}]" for n in range(1, 40))
    return "\n".join([f"k0: &k0 {first}", *lines])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: [" + "1," * 990_000 + "]", "20000 values"),
        ("seed: " + "[" * 990_000, "nesting"),
        ("seed: &a [*a]", "levels of nesting"),
        (_aliases("1", 1), "levels of nesting"),
        (_aliases("1", 9), "20000 values"),
        (_aliases("x" * 900_000, 9), "characters"),
    ],
    ids=lambda value: value[:12],
)
def test_a_huge_config_is_refused_quickly(cli, tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    start = time.process_time()
    override = "seed={" + text.replace("\n", ", ") + "}"
    for arguments in ([tmp_path / "a.yaml"], ["graz02", "--set", override]):
        outcome = cli("run", *arguments)
        assert (outcome.code, outcome.err.count("\n")) == (2, 1)
        assert cause in outcome.err
    assert time.process_time() - start < 4
