"""What `compare` returns."""

import base64
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from evoframe.comparing import tables
from evoframe.comparing.statistics import Pair, Summary, compare_pairs, summarize
from evoframe.comparing.store import FILE_NAME, Store
from evoframe.comparing.terms import Run, Terms
from evoframe.errors import EvoframeError
from evoframe.files import FilePath, write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison:
    """The `runs` of several algorithms, and what they show. It prints as tables."""

    def __init__(self, terms: Terms, runs: Iterable[Run]) -> None:
        self.terms, self.runs = terms, tuple(runs)
        self._groups: dict[str, list[Run]] = {}
        for run in self.runs:
            self._groups.setdefault(run.algorithm, []).append(run)
        # A task of the user's own class may have a test that shows only when it is passed.
        has_passed = any(run.success or run.late for run in self.runs)
        self._can_succeed = terms.has_own_test or terms.budget.target is not None or has_passed

    @classmethod
    def load(cls, folder: FilePath) -> Self:
        """All the runs that are stored in a folder, also while more are being made."""
        store = Store(Path(folder))
        if store.terms is None or not store.runs:
            raise EvoframeError(f"{folder} holds no runs of a comparison, which would be in {FILE_NAME}.")
        return cls(store.terms, (store.runs[entry] for entry in sorted(store.runs)))

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {label: summarize(runs, self.terms, self._can_succeed) for label, runs in self._groups.items()}

    @cached_property
    def pairs(self) -> list[Pair]:
        return compare_pairs(self._groups, self.terms)

    def to_csv(self, path: FilePath) -> None:
        """Write a row for each run. `success` is empty if there is no way to succeed."""
        unknown = {} if self._can_succeed else {"success": None, "late": None}
        rows = [{"task": self.terms.task} | vars(run) | unknown for run in self.runs]
        write_csv(path, [{name: row[name] for name in row if name not in ("curve", "traceback")} for row in rows])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the best fitness against evaluations: the median run, in a band that holds the middle half."""
        from evoframe.comparing.curves import draw

        return draw(self._groups, self.terms, self._can_succeed, ax)

    def __repr__(self) -> str:
        return tables.as_text(self._blocks())

    def _repr_html_(self) -> str:
        from evoframe.comparing.curves import as_png

        picture = base64.b64encode(as_png(self.plot)).decode()
        image = f'<img src="data:image/png;base64,{picture}" width="720" alt="Best fitness against evaluations">'
        return tables.as_html(self._blocks()) + image

    def _blocks(self) -> list[tables.Block]:
        return tables.blocks(self.terms, self._groups, self.summaries, self.pairs)
