"""The Python code in the README and the docs runs as written."""

import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs(page, capsys):
    Path("page.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text())))
    runpy.run_path("page.py", run_name="__main__")
    pyplot.close("all")
    assert capsys.readouterr().out


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples" / "README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_is_current():
    for name, page in runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text() == page, "Run docs/make_reference.py."


def test_the_tutorial_shows_the_example_package_whole():
    files = [
        (ROOT / "examples" / "evoframe-annealing" / name).read_text()
        for name in ("pyproject.toml", "evoframe_annealing.py")
    ]
    assert all(text in (ROOT / "docs" / "tutorial.md").read_text() for text in files)
    assert sum(text.count("\n") for text in files) < 40
