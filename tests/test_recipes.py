"""Every script in examples/ is in the index, and runs."""

import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parent.parent / "examples"
# The options that make it quick, and what it must print.
RECIPES = {
    "cheat_spirals": ("", r"solved.*\n(100|99|98)\.\d% of fresh.*\n\[0 1\]"),
    "comparing": ("--seeds 1 --out out", "NEAT without species"),
    "compiled_simulation": ("", r"target: a mean height of 0\.[89]"),
    "every_stage": ("", r"(?s)SpeciesBySize.*'solved'"),
    "game_loop": ("", r"\d\d birds pass every wall"),
    "gymnasium_task": ("", r"solved.*\nOne more episode: 500"),
    "hybrids": ("--seeds 1 --generations 2", "CHEAT with speciation"),
    "neat_fitness_function": ("", r"mean distance (0\.[01]\d+) by evolve, and \1 by"),
    "own_plugins": ("", r"(?s)GrowEvery.*flip_sign.*hill_climb.*'solved'"),
    "papers": ("", r"(.*: solved in .*\n){3}"),
    "resuming": ("", "From generation 0 to 1000"),
    "self_adaptation": ("--seeds 1", "Trait"),
    "self_play": ("", r"for [89] of 9 piles"),
    "shipping": ("", r"(.*setosa versicolor virginica\n){3}"),
    "small_network": ("--generations 3", r"cross-entropy\n +\d+ +\d+ +0\.\d"),
    "table": ("", r"9\d\.\d% of the test rows"),
}
IN_OWN_PROCESS = {"dask_cluster": ("distributed", "'target'"), "optax_trainer": ("optax", "'solved'")}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_runs(name, capsys, monkeypatch, tmp_path):
    options, expected = RECIPES[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *options.split()])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    pyplot.close("all")
    assert re.search(expected, capsys.readouterr().out)


@pytest.mark.parametrize("name", IN_OWN_PROCESS)
def test_a_recipe_with_threads_of_its_own_runs(name, tmp_path):
    library, expected = IN_OWN_PROCESS[name]
    if not find_spec(library):
        pytest.skip(f"needs {library}")
    script = [sys.executable, EXAMPLES / f"{name}.py"]
    assert expected in subprocess.run(script, cwd=tmp_path, capture_output=True, text=True, check=True).stdout


def test_every_script_is_tested_and_in_the_index():
    listed = set(re.findall(r"\]\((\w+)\.py\)", (EXAMPLES / "README.md").read_text()))
    assert {script.stem for script in EXAMPLES.glob("*.py")} == listed == {*RECIPES, *IN_OWN_PROCESS}
