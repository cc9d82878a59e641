"""Scripts in processes of their own, to be interrupted and killed."""

import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager, suppress

import psutil

PRELUDE = "import logging, os, signal, sys, time\nimport evoframe as ef, evoframe_plugins as ep\n"


def write_script(folder, code, name="script.py"):
    (folder / name).write_text(PRELUDE + textwrap.dedent(code))
    return folder / name


def run_script(folder, code):
    script = write_script(folder, code)
    return subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, timeout=120)


@contextmanager
def started(folder, *words):
    """In a process group of its own, as a shell would start it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *words], cwd=folder, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True
