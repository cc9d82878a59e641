"""Progress in a terminal, in a notebook and in a pipe."""

import os
import pty
import re
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import pytest
from nbclient import NotebookClient

import evoframe as ef
from support import endless_xor

SLOW_RUN = """
import time
import evoframe as ef, evoframe_plugins as ep
slow = ep.neat().add(ef.observer(lambda context: time.sleep(0.2) or context.generation == 2 and print("hello")))
result = ef.Evolution(slow, "spirals", seed=1).evolve(6)
"""
HEADER = r"generation +best +hidden +links +species +evaluations +time"


def test_a_terminal_gets_one_table_that_is_redrawn_and_a_pipe_keeps_what_is_printed():
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "80"}
    environment |= {name: value for name, value in os.environ.items() if name.startswith(("NUMBA", "PYTHON"))}
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_RUN], stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        seen = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                seen += more
        os.close(screen)
        assert process.stdout.read() == b"hello\n"
    frames = [re.sub(r"\x1b\[[\d;?]*\w", "", frame) for frame in seen.decode().split("\x1b[1A")]
    assert sum(bool(re.search(HEADER + " +left", frame)) for frame in frames) > 1
    assert re.fullmatch(rf"\s*{HEADER}\s+6 +0\.\d+( +\d+){{4}} +0:\d\d:\d\d\s*", frames[-1])


def test_a_notebook_gets_one_output_and_shows_results_and_networks(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    book = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, (SLOW_RUN, "result", "result.network"))])
    run, result, network = (cell.outputs for cell in NotebookClient(book).execute().cells)
    (display,) = (output for output in run if output.output_type == "display_data")
    assert re.search(HEADER + r"\s+6 ", re.sub(r"\x1b\[[\d;]*m", "", display.data["text/plain"]))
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
