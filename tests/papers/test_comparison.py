import csv
import math

import numpy as np
import pytest
from markdown_it import MarkdownIt

from ilcseg.papers.comparison import Comparison, Line
from ilcseg.papers.layouts import published

AWKWARD = "=a|b_c_ *d* <e> 5% & $f$ #g {h} ~^\\ [i](j)\nk"


@pytest.fixture
def written(tmp_path):
    line = Line({"name": "one"}, [72.04, None, math.nan], [71.9, 2, 3], {"words": "500"})
    Comparison("t", "Title", ["x", "y", "z"], [line], [AWKWARD]).write(tmp_path)
    return lambda suffix: (tmp_path / f"t.{suffix}").read_text(encoding="utf-8")


def test_csv_holds_ours_the_papers_and_the_difference(written):
    rows = list(csv.reader(written("csv").splitlines(keepends=True)))
    assert [row[:-1] for row in rows] == [
        ["name", "source", "x", "y", "z", "words"],
        ["one", "ours", "72.0", "", "n/a", "500"],
        ["one", "paper", "71.9", "2.0", "3.0", ""],
        ["one", "difference", "+0.1", "", "n/a", ""],
    ]
    assert rows[1][-1] == f"Title. {AWKWARD}"


def test_markdown_reads_back_as_a_table_and_plain_text(written):
    tokens = MarkdownIt().enable("table").parse(written("md"))
    assert sum(token.type == "td_open" for token in tokens) == 3 * 6
    (note,) = tokens[-2].children
    assert (note.type, note.content) == ("text", AWKWARD.replace("\n", " "))


def test_latex_escapes_every_special_character(written):
    assert (
        r"\caption{Title. =a\textbar{}b\_c\_ {*}d{*} \textless{}e\textgreater{} 5\% \& \$f\$ \#g "
        r"\{h\} \textasciitilde{}\textasciicircum{}\textbackslash{} {[}i](j) k}"
    ) in written("tex").splitlines()


def test_the_papers_figures_add_up():
    paper = published()
    assert len(paper["table1"]["rows"]) == 24
    assert paper["table1"]["rows"].keys() == paper["table2"]["rows"].keys()
    assert np.max(list(paper["table1"]["rows"].values()), axis=0).tolist() == [71.9, 62.9, 58.6]
    for *recalls, mean in paper["table2"]["rows"].values():
        assert len(recalls) == len(paper["table2"]["classes"]) == 21
        assert np.mean(recalls) == pytest.approx(mean, abs=0.55)
    for table in ("without_colour", "with_colour"):
        assert np.sum(paper["scenes"][table], axis=1).tolist() == [100] * 5
