"""The HTML page of a run."""

import base64
import shlex
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe.cli import main

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.texts, self.pictures = {}, {}
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        fields = dict(attributes)
        self._texts = self.texts.setdefault(tag, [])
        assert "href" not in fields
        if "src" in fields:
            self.pictures[fields["alt"]] = ElementTree.fromstring(base64.b64decode(fields["src"].split(",")[1]))

    def handle_data(self, data):
        if data.strip():
            self._texts.append(data)


def test_its_commands_repeat_a_run_that_ended_by_the_clock_and_was_changed():
    first = "run spirals --algorithm neat --add mutation-control --set 'add-node.rate=0.2' --seconds 0.05 --out a"
    assert main(shlex.split(first)) == 0
    page = Page("a/report.html")
    assert len(page.pictures) == 7
    assert {"MutationControl", "numba", "seed"} <= set(page.texts["td"])
    assert main(["resume", "a", "--generations", "2"]) == 0
    assert main(["resume", "a", "--generations", "3", "--size", "9", "--seed", "4"]) == 0
    commands = Page("a/report.html").texts["pre"][0].splitlines()
    assert [main(shlex.split(command)[1:]) for command in commands] == [0, 0]
    for name in ("model.json", "logbook.csv"):
        assert Path("again", name).read_text() == Path("a", name).read_text()
    assert "species_sizes" not in Path("a/logbook.csv").read_text()


def test_names_and_labels_stay_text():
    attack = '"><script>alert(1)</script>'
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=[attack, "幅\x00&"])
    task = ef.Classification(X, np.resize([attack, "]]>", "$a$"], 20))
    task.name, observer = attack, lambda logbook: None
    observer.__name__ = attack
    run = ef.Evolution(ep.neat().add(ef.observer(observer)), task, seed=1)
    run.evolve(1)
    run.report("page.html")
    page = Page("page.html")
    assert "script" not in page.texts
    assert page.texts["h1"] == [f"A run on {attack}"]
    assert attack in page.texts["td"]
    assert {attack, "幅 &", "]]>", "$a$"} <= set(page.pictures["The network"].itertext())


@pytest.mark.parametrize(("version", "n_commands"), [(1, 0), (2, 2)])
def test_folders_of_each_version_get_one(version, n_commands):
    shutil.copytree(SAMPLES / f"run-v{version}", "run")
    assert main(["resume", "run", "--generations", "1"]) == 0
    assert "".join(Page("run/report.html").texts.get("pre", "")).count("evoframe") == n_commands


def test_somebody_elses_page_is_left_alone():
    Path("report.html").write_text("mine")
    assert main(["run", "xor", "--out", "."]) == 0
    assert Path("report.html").read_text() == "mine"
    assert Page("evoframe-report.html").pictures


def test_the_users_matplotlib_settings_do_not_reach_it():
    run = ef.Evolution("neat", "spirals", seed=1)
    run.evolve(3)
    run.report("plain.html")
    with matplotlib.rc_context({"text.usetex": True, "svg.image_inline": False, "figure.facecolor": "black"}):
        run.report("styled.html")
    assert Path("styled.html").read_text() == Path("plain.html").read_text()
    assert len(list(Path().iterdir())) == 2


def test_its_commands_go_on_past_a_stop_rule():
    rule = "ef.stop_rule(lambda context: context.generation == 2)"
    Path("mine.py").write_text(f"import evoframe as ef, evoframe_plugins as ep\nmine = ep.neat().add({rule})")
    assert main(["run", "spirals", "--algorithm", "mine.py:mine", "--out", "a"]) == 0
    assert main(["resume", "a", "--generations", "3"]) == 0
    assert [main(shlex.split(each)[1:]) for each in Page("a/report.html").texts["pre"][0].splitlines()] == [0, 0]
    assert Path("again/logbook.csv").read_text() == Path("a/logbook.csv").read_text()
