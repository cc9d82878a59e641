"""The examples, and the Python code in the README and the docs, run as written."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs(page, capsys):
    Path("page.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text())))
    runpy.run_path("page.py", run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cheat_spirals.py", r"solved.*\n(100|99|98)\.\d% of fresh.*\n\[0 1\]"),
        ("neat_fitness_function.py", r"mean distance (0\.[01]\d+) by evolve, and \1 by"),
        ("gymnasium_task.py", r"solved.*\nOne more episode: 500"),
        ("compiled_simulation.py", r"target: a mean height of 0.8"),
        ("game_loop.py", r"\d\d birds pass every wall"),
        ("self_play.py", r"for [89] of 9 piles"),
        ("own_plugins.py", r"(?s)GrowEvery.*flip_sign.*hill_climb.*'solved'"),
    ],
)
def test_examples(script, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples" / "README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text() == page, "Run docs/make_reference.py."


def test_the_tutorial_shows_the_example_package_whole():
    files = [
        (ROOT / "examples" / "evoframe-annealing" / name).read_text()
        for name in ("pyproject.toml", "evoframe_annealing.py")
    ]
    assert all(text in (ROOT / "docs" / "tutorial.md").read_text() for text in files)
    assert sum(text.count("\n") for text in files) < 40
