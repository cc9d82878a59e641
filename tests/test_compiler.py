"""The cache of compiled kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import evoframe

SCRIPT = """
from evoframe.kernels import kernel, new_stream, uniform

@kernel
def first_draw():
    return uniform(new_stream())

print(first_draw(), sum(first_draw.stats.cache_hits.values()))
"""


def run(*arguments, folder, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    value, hits = done.stdout.split()
    return float(value), int(hits)


def test_a_cached_kernel_is_compiled_again_when_the_host_kernels_change(tmp_path):
    shutil.copytree(
        Path(evoframe.__file__).parent, tmp_path / "evoframe", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "script.py").write_text(SCRIPT)
    (value, first_hits), again = run("script.py", folder=tmp_path), run("script.py", folder=tmp_path)
    assert (first_hits, again) == (0, (value, 1))
    callee = tmp_path / "evoframe" / "kernels" / "streams.py"
    callee.write_text(callee.read_text().replace("2.0**-53", "2.0**-54 * 1"))
    assert run("script.py", folder=tmp_path) == (value / 2, 0)


def test_loading_a_cached_kernel_does_not_load_the_compiler(tmp_path):
    check = "import sys; assert first_draw.stats.cache_misses or 'scipy.linalg' not in sys.modules"
    (tmp_path / "script.py").write_text(SCRIPT + check)
    assert [run("script.py", folder=tmp_path)[1] for _ in range(2)] == [0, 1]


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    # With only this locator, numba finds no folder, as when the package and the home folder are read-only.
    value, hits = run("script.py", folder=tmp_path, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert 0 < value < 1
    assert hits == 0
