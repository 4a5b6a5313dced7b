import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.datasets.synthetic import scene
from ilcseg.io import artifacts
from ilcseg.io.legend import Legend
from ilcseg.io.masks import write_mask
from ilcseg.papers import costs
from ilcseg.papers.grid import choose_rows
from ilcseg.pipeline import workspace

WORK = Path("work/tiny")
SMALL = "features: {sizes: [12, 20], samples: 2000}\ncodebook: {words: 200, trees: 2}\n"


def scenes(count):
    return (scene((48, 64), np.random.default_rng(seed)) for seed in range(count))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def graz():
    """Generated landscapes in the layout of GRAZ-02, with sky, grass and trees as objects."""
    for folder, prefix, part in [
        ("bike", "bike", 0),
        ("cars", "carsgraz", 1),
        ("person",) * 2 + (3,),
    ]:
        for number, (rgb, labels) in enumerate(scenes(6), 1):
            stem = f"{prefix}_{number:03}"
            save(Path("data", folder, f"{stem}.png"), rgb)
            mask = np.uint8(255) * (labels != part)
            save(Path("data/groundtruth_GRAZ_02_900_images", f"{stem}_gt.jpg"), mask)
    Path("tiny.yaml").write_text(f"preset: ilc\ndata: {{layout: graz02, root: data}}\n{SMALL}")


@pytest.fixture
def tables(cli, monkeypatch):
    """Runs the command, and gives the kinds of the artifacts that it wrote."""
    kinds = []

    def write(path, kind, *rest):
        kinds.append(kind)
        return artifacts.write_artifact(path, kind, *rest)

    def run(*options):
        kinds.clear()
        outcome = cli("tables", "tiny.yaml", *options)
        assert outcome.code == 0, outcome.err
        return list(kinds)

    monkeypatch.setattr(workspace, "write_artifact", write)
    return run


def read(table, source="ours"):
    with (WORK / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["source"] == source]


def figures(row):
    return json.loads((WORK / "rows" / row / "metrics.json").read_text())


def test_patterns_choose_rows_in_the_order_that_shares_most():
    assert len(choose_rows([])) == 24
    assert [row.name for row in choose_rows(["Cascade-ERF-isc", "surf-hkm-bins,isc-erf-bins"])] == [
        "surf-hkm-bins-linear",
        "surf-hkm-bins-cascade",
        "isc-erf-nobins-cascade",
        "isc-erf-bins-linear",
        "isc-erf-bins-cascade",
    ]


def test_table_1_shares_its_caches_and_resumes(graz, tables):
    first = tables("--rows", "ihog-erf-nobins")
    assert first.count("train") == first.count("cascade") == 1
    assert read("table1")[0]["bins linear bike"] == ""
    second = tables("--rows", "ihog-erf-bins,ihog-hkm-nobins-linear")
    assert [second.count(kind) for kind in ("extract", "codebook", "segment")] == [0, 1, 3]
    assert tables("--rows", "ihog-erf") == []

    hkm, erf = read("table1")
    assert (hkm["codebook"], erf["codebook"]) == ("HKM", "ERF")
    for column, row in [("cascade", "nobins-cascade"), ("bins linear", "bins-linear")]:
        expected = figures(f"ihog-erf-{row}")["precision_at_eer"]["car"]
        assert erf[f"{column} car"] == f"{100 * expected:.1f}"
    assert read("table1", "paper")[1]["bins cascade bike"] == "71.9"
    assert 0 < int(erf["words"]) <= 200
    assert "none/ was not used" in erf["caption"]


def test_rows_from_another_config_stay_out_of_the_table(graz, tables):
    tables("--rows", "surf-erf-nobins-linear")
    tables("--rows", "isc-erf-nobins-linear", "--set", "seed=1")
    assert [row["descriptor"] for row in read("table1")] == ["ISC"]


def test_a_cluster_gives_the_same_table(graz, tables):
    from distributed import LocalCluster

    tables("--rows", "surf-erf-linear", "--workdir", "here")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        options = "--scheduler", cluster.scheduler_address, "--jobs", 1
        assert tables("--rows", "surf-erf-linear", *options) == []
    assert (WORK / "table1.md").read_bytes() == Path("here/table1.md").read_bytes()


def test_table_2_has_each_classs_recall(tables):
    legend = Legend(tuple("abcde"), (0, 1, 2, 3, 4), tuple((k, k, 0) for k in range(5)))
    for number, (rgb, labels) in enumerate(scenes(6)):
        save(Path(f"data/JPEGImages/{number}.jpg"), rgb)
        Path("data/SegmentationClass").mkdir(exist_ok=True)
        write_mask(Path(f"data/SegmentationClass/{number}.png"), labels, legend)
    lists = Path("data/ImageSets/Segmentation")
    lists.mkdir(parents=True)
    (lists / "trainval.txt").write_text("0\n1\n2\n3\n")
    (lists / "test.txt").write_text("4\n5\n")
    Path("tiny.yaml").write_text(f"preset: ilc\ndata: {{layout: voc2007, root: data}}\n{SMALL}")
    tables("--rows", "ihog-erf-nobins-cascade")
    (ours,), expected = read("table2"), figures("ihog-erf-nobins-cascade")
    assert ours["aeroplane"] == f"{100 * expected['recall']['aeroplane']:.1f}"
    assert ours["mean"] == f"{100 * expected['class_mean']:.1f}"
    assert ours["tvmonitor"] == "n/a"
    assert read("table2", "paper")[0]["mean"] == "23.0"


def test_table_3_times_every_cell(graz, tables, monkeypatch):
    monkeypatch.setattr(costs, "_IMAGES", 1)
    assert "segment" not in tables("--costs")
    assert all(float(row[cell]) > 0 for row in read("table3") for cell in ("SURF", "IHOG", "ISC"))
    assert [row["SURF"] for row in read("table3", "paper")] == ["181.7", "175.7"]
    assert len(read("table3-training")) == 2
    assert float(read("table3-segmenting")[0]["21 classes at 300×213"]) > 0


def test_the_scenes_tables_follow_the_papers_order_of_classes(tables):
    Path("data/labels").mkdir(parents=True)
    for number, (rgb, labels) in enumerate(scenes(10)):
        save(Path(f"data/images/{number}.jpg"), rgb)
        np.savetxt(f"data/labels/{number}.regions.txt", np.array([0, 3, 2, 1, 5])[labels], "%d")
    Path("tiny.yaml").write_text(
        "preset: scenes\ncodebook: {words: 4}\n"
        "data: {layout: stanford, root: data, classes: [grass, building, road, tree, sky]}\n"
    )
    tables()
    for table, row, paper in [("tableI", "without", "40.0"), ("tableII", "with", "76.0")]:
        grass = read(table)[3]
        assert grass["true class"] == "grass"
        assert grass["grass"] == f"{100 * figures(f'{row}-colour')['region_recall']['grass']:.1f}"
        assert read(table, "paper")[3]["grass"] == paper
        config = ilcseg.load(WORK / "rows" / f"{row}-colour" / "model.h5").config
        assert config.features.colour == (row == "with")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rows", "sift"], "surf|ihog|isc"),
        (["--rows", "surf-ihog"], "matches no row"),
        (["--rows", "surf", "--costs"], "--rows"),
        (["--set", "data.layout=voc2007", "--costs"], "graz02"),
        (["--set", "data.layout=stanford"], "no table"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(graz, cli, options, message):
    outcome = cli("tables", "tiny.yaml", *options)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not WORK.exists()


def test_a_method_of_no_paper_has_no_table(graz, cli):
    assert "no table" in cli("tables", "graz02-fast", "--data", ".").err
