"""The command line, and names that other packages register."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe import registry
from evoframe.cli import main
from evoframe.testing import check_plugin


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    registry.installed.cache_clear()


def logbook_in(folder):
    with Path(folder, "logbook.csv").open() as file:
        return list(csv.DictReader(file))


def install(package, **plugins):
    folder = Path(f"{package}-1.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
    lines = [f"{name} = {target}" for name, target in plugins.items()]
    (folder / "entry_points.txt").write_text("\n".join(["[evoframe.plugins]", *lines]))
    registry.installed.cache_clear()


def test_run_shows_progress_and_writes_the_model_and_the_logbook(capsys):
    assert main(["run", "xor", "--algorithm", "neat", "--seed", "3", "--out", "a/b"]) == 0
    (out, err), expected = capsys.readouterr(), ef.Evolution("neat", "xor", seed=3).evolve()
    assert "generation 0" in err
    assert "seed 3" in out
    assert "solved" in out
    assert [float(row["best"]) for row in logbook_in("a/b")] == expected.logbook.select("best")
    assert ef.Network.load("a/b/model.json")([1, 0]) == expected.network([1, 0])


def test_run_never_overwrites_another_run(capsys):
    words = ["run", "xor", "--seed", "1", "--quiet"]
    assert main([*words, "--out", "."]) == 0
    model = Path("model.json").read_text()
    assert main([*words, "--algorithm", "neat", "--out", "."]) == 2
    assert "holds another run" in capsys.readouterr().err
    assert Path("model.json").read_text() == model
    assert main(words) == main(words) == 0
    assert len(list(Path("runs").glob("*/model.json"))) == 2


def test_a_task_and_an_algorithm_from_a_file():
    Path("mine.py").write_text(
        "from __future__ import annotations\n"
        "import evoframe as ef, evoframe_plugins as ep\n"
        "task = ef.Objective(lambda network: network([1])[0], n_inputs=1, n_outputs=1)\n"
        "@ef.settings\n"
        "class Note:\n"
        "    unused: ef.Count = 1\n"
        "    @ef.hookimpl\n"
        "    def count_edits(self, offspring, context):\n"
        "        context.record['note'] = '=1+1'\n"
        "        return [1] * len(offspring)\n"
        "def small(): return ep.neat(size=5).add(Note())\n"
    )
    assert main(["run", "mine.py:task", "--algorithm", "mine.py:small", "--generations", "2", "--out", "out"]) == 0
    assert logbook_in("out")[0]["evaluations"] == "5"
    assert [row["note"] for row in logbook_in("out")] == ["", "'=1+1", "'=1+1"]


def test_ctrl_c_keeps_the_best_so_far():
    Path("mine.py").write_text(
        "import evoframe as ef\n"
        "calls = []\n"
        "def fitness(network):\n"
        "    calls.append(1)\n"
        "    if len(calls) > 500: raise KeyboardInterrupt\n"
        "    return 0\n"
        "task = ef.Objective(fitness, n_inputs=1, n_outputs=1)\n"
    )
    assert main(["run", "mine.py:task", "--algorithm", "neat", "--out", "out"]) == 130
    assert ef.Network.load("out/model.json").n_inputs == 1
    assert len(logbook_in("out")) > 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run spiral", "Did you mean 'spirals'?"),
        ("run xor --algorithm chaet", "Did you mean 'cheat'?"),
        ("run xor --algoritm neat", "Did you mean '--algorithm'?"),
        ("plugin", "Did you mean 'plugins'?"),
        ("run", "TASK"),
        ("", "command"),
        ("run xor neat", "Unexpected argument 'neat'"),
        ("run xor --seed one", "--seed"),
        ("run xor --generations -1", "generations must be"),
        ("run missing.py:task", "missing.py"),
        ("run mine.py", "mine.py:task"),
        ("run mine.py:tsak", "Did you mean 'task'?"),
        ("run mine.py:task", "must be an ef.Task"),
        ("run mine.py:unsavable", "JSON cannot hold the label"),
        ("run xor --swap lbgfs", "Did you mean 'lbfgs'?"),
        ("run xor --set sgd.batchsize=1", "Did you mean 'batch_size'?"),
        ("run xor --set sgd.batch_size=many", "must be a whole number"),
        ("run xor --set cma.sigma=1", "--swap cma"),
        ("run xor --set sigma=1", "PLUGIN.SETTING=VALUE"),
        ("run xor --add cma", "SGD and CMA both hold"),
        ("plugins lbgfs", "Did you mean 'lbfgs'?"),
        ("run xor --out mine.py", "mine.py"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(words, message, capsys):
    Path("mine.py").write_text(
        "import evoframe\ntask, unsavable = 3, evoframe.Classification([[0], [1]], [(), (1,)])"
    )
    assert main(words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in Path().iterdir()] == ["mine.py"]


def test_plugins_lists_everything_and_survives_a_broken_one(capsys):
    install("broken", wreck="no_such_module:Trainer", number="math:pi", bare="bare_one:fit")
    Path("bare_one.py").write_text("def fit(child, rng): ...")
    assert main(["plugins"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert {"cheat-thesis", "two-spirals", "duel"} <= lines.keys()
    assert "trainer" in lines["sgd"]
    assert "BROKEN" in lines["number"]
    assert "@ef.trainer" in lines["bare"]
    assert "no_such_module" in lines["wreck"]
    assert main(["run", "xor", "--quiet"]) == 0
    for words in (["plugins", "wreck"], ["run", "xor", "--swap", "wreck"]):
        assert main(words) == 2
        assert "'wreck' cannot be loaded: ModuleNotFoundError" in capsys.readouterr().err


def test_plugins_shows_one_in_full(capsys):
    assert main(["plugins", "lbfgs"]) == main(["plugins", "cheat-thesis"]) == 0
    out = capsys.readouterr().out
    assert all(text in out for text in ("trainer stage", "SciPy's L-BFGS-B", "  max_iterations=100", "  size=16"))


def test_run_takes_a_stopping_rule_and_a_trait():
    words = "run spirals --generations 1 --out out --set sgd.stop=evidence --set sgd.learning_rate=Trait(1e-3)"
    assert main(words.split()) == 0
    assert logbook_in("out")[0]["SGD.learning_rate"] == "0.001"
    assert ep.SGD(stop="evidence").stop == ep.Evidence()


def test_run_changes_the_algorithm():
    words = "run spirals --seed 1 --generations 2 --out out --size 5 --without size-cost --add constant-intensity"
    words += " --swap lbfgs --set lbfgs.max_iterations=7 --set add-node.activation=relu --swap select-parents"
    words += " --set select-parents.selector=selTournament --set select-parents.tournsize=2"
    assert main(words.split()) == 0
    node = ep.AddNode(rate=0.5, gentle=True, scale=1.5, activation="relu")
    swapped = ep.LBFGS(7), node, ep.SelectParents("selTournament", tournsize=2)
    algorithm = ep.cheat(size=5).without(ep.SizeCost).add(ep.ConstantIntensity()).swap(*swapped)
    expected = ef.Evolution(algorithm, "spirals", seed=1).evolve(2)
    assert [float(row["mean"]) for row in logbook_in("out")] == expected.logbook.select("mean")


def test_another_package_registers_a_plugin():
    Path("strangers.py").write_text("import evoframe as ef\n@ef.trainer\ndef idle(child, rng, steps=1): ...")
    install("strangers", idle="strangers:idle", duel="strangers:idle")
    assert ef.plugin("idle", steps=4).steps == 4
    check_plugin(ep.AddLink())
    with pytest.raises(ef.EvoframeError, match=r"(evoframe and strangers|strangers and evoframe) both register"):
        ef.plugin("duel")


def test_importing_and_help_do_not_load_numba():
    code = (
        "import sys, evoframe.cli\ntry: evoframe.cli.main(['--help'])\nfinally: assert 'numba' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(("decorator", "noted"), [("kernel", True), ("njit", False)])
def test_compiling_is_noted_for_kernels_and_not_for_the_users_own_functions(decorator, noted, capsys):
    assert main(["run", "xor", "--seed", "1", "--quiet"]) == 0
    imports = "import evoframe as ef\nfrom evoframe.kernels import kernel\nfrom numba import njit\n"
    Path("mine.py").write_text(f"{imports}@{decorator}\ndef one(): return 1\none()\ntask = ef.task('xor')")
    assert main(["run", "mine.py:task", "--seed", "1"]) == 0
    assert capsys.readouterr().err.count("Compiling kernels") == noted
