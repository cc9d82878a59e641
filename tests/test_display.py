"""Progress in a terminal, in a notebook and in a pipe."""

import os
import pty
import re
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import pyte
import pytest
from nbclient import NotebookClient

import evoframe as ef
from support import endless_xor

SLOW_RUN = """
import logging, time
import evoframe as ef, evoframe_plugins as ep
logging.basicConfig()

@ef.observer
def chatter(context):
    time.sleep(0.13)
    if context.generation in (2, 5):
        logging.warning("careful")
        print("[/odd] :smile:", end=" ", flush=True)
        print("text")

result = ef.Evolution(ep.neat().add(chatter), "spirals", seed=1).evolve(8)
"""


@pytest.mark.parametrize(
    ("width", "fields"), [(120, r"hidden \d+  links \d+  species \d+  evaluations"), (45, "links")]
)
def test_a_terminal_gets_one_line_that_is_redrawn_and_keeps_what_is_printed(width, fields):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": str(width)}
    with subprocess.Popen([sys.executable, "-c", SLOW_RUN], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        seen = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                seen += more
        os.close(screen)
    assert b"left 0:" in seen
    pyte.ByteStream(shown := pyte.Screen(width, 30)).feed(seen)
    lines = [line.strip() for line in shown.display if line.strip()]
    assert [line for line in lines if not line.startswith("generation")] == [
        "WARNING:root:careful",
        "[/odd] :smile: text",
    ] * 2
    assert len(lines) == 7
    assert re.match(rf"generation 8  best 0\.\d+  .*{fields}", lines[-1])


def test_a_notebook_gets_one_output_and_shows_results_and_networks(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    book = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, (SLOW_RUN, "result", "result.network"))])
    run, result, network = (cell.outputs for cell in NotebookClient(book).execute().cells)
    (display,) = (output for output in run if output.output_type == "display_data")
    assert display.data["text/plain"].startswith("generation 8 ")
    assert result[0].data["text/html"].count("<img") == 2
    assert "P(1)" in network[0].data["image/svg+xml"]


@pytest.mark.parametrize("limits", [{"generations": 300}, {"seconds": 50}, {}])
def test_a_pipe_gets_ever_fewer_lines_with_the_time_left(limits, capsys, monkeypatch):
    """On a clock by which each generation takes a second."""
    run = ef.Evolution("neat", endless_xor(), seed=1, progress=True)
    monkeypatch.setattr(time, "monotonic", lambda: float(run.result.generations if run.population else 0))
    generations = run.evolve(**limits).generations
    lines = capsys.readouterr().err.splitlines()
    assert 10 < len(lines) < min(generations, 70)
    assert lines[-1].startswith(f"generation {generations} ")
    estimates = [re.search(r"generation (\d+) .* left 0:(\d\d):(\d\d)", line) for line in lines]
    generation, minutes, seconds = map(int, [*filter(None, estimates)][-2].groups())
    assert generation + 60 * minutes + seconds == pytest.approx(generations, abs=0.1 * generations)
