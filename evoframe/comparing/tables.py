"""A comparison in words and tables, as plain text or HTML."""

import html
import math
import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from evoframe.comparing.statistics import FEWEST_FOR_AN_INTERVAL, Estimate, Pair, Summary
from evoframe.comparing.terms import Run, Terms
from evoframe.wording import goal, html_table, without_formulas

# A paragraph, or a table whose first row is its head. A cell may have two lines.
Block: TypeAlias = str | list[list[str]]

_WIDTH, _LONGEST_CAUSE = 100, 200
_MOST_CAUSES, _MOST_SEEDS = 5, 8
# It is pointed out when whole generations use less of the budget than this.
_FAIR_SHARE = 0.8
_ENDINGS = {"stalled": "stalled", **dict.fromkeys(("evaluations", "generations", "seconds"), "ran out of {}")}


def blocks(
    terms: Terms, groups: dict[str, list[Run]], summaries: dict[str, Summary], pairs: list[Pair]
) -> list[Block]:
    can_succeed = any(summary.success_rate for summary in summaries.values())
    found: list[Block] = [
        _introduction(terms, can_succeed),
        _summary_table(summaries, can_succeed),
        _explanation(groups, can_succeed),
    ]
    if pairs:
        caption = "Two-sided Mann-Whitney tests, with Holm's correction of p."
        if any("success" in pair.measure for pair in pairs):
            caption += " Runs without success come last, in the order of their fitness."
        found += [_pair_table(pairs), caption]
    if endings := [row for label, runs in groups.items() for row in _endings(label, runs, can_succeed)]:
        found.append([["algorithm", "runs", "without success" if can_succeed else "ended early"], *endings])
    return [*found, *_cautions(terms, groups)]


def as_text(found: list[Block]) -> str:
    return "\n\n".join(textwrap.fill(each, _WIDTH) if isinstance(each, str) else _aligned(each) for each in found)


def as_html(found: list[Block]) -> str:
    parts = (
        f"<p>{html.escape(each)}</p>" if isinstance(each, str) else html_table(each[1:], each[0]) for each in found
    )
    return without_formulas("".join(parts))


def _aligned(table: list[list[str]]) -> str:
    lines = [
        [[*cell.split("\n"), ""][line] for cell in cells]
        for cells in table
        for line in range(1 + any("\n" in cell for cell in cells))
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)


def _introduction(terms: Terms, can_succeed: bool) -> str:
    budget = terms.budget
    spending = f"Each run has {budget}."
    if not budget.limits:
        spending = "No budget was given, so runs go on until their progress ends. Give evaluations for equal terms."
    ways = ["passing the task's own test"] * (terms.has_own_test or (can_succeed and budget.target is None))
    if budget.target is not None:
        ways.append(f"a fitness of at {'least' if terms.maximize else 'most'} {budget.target:.15g}")
    success = f"Success is {', or '.join(ways)}."
    if not ways:
        success = "There is no target and no test of success, so final fitness decides."
    return f"{terms.task}, {goal(terms.maximize, terms.fitness_name)}. {spending} {success}"


def _summary_table(summaries: dict[str, Summary], can_succeed: bool) -> Block:
    cost = "to success" if can_succeed else "spent"
    head = ["algorithm", "successes" if can_succeed else "runs", f"evaluations\n{cost}", f"seconds\n{cost}"]
    rows = [[*head, "final\nfitness", "hidden\nnodes", "links"]]
    medians = {each.fitness.value for each in summaries.values()}
    digits = next((n for n in range(4, 12) if len({f"{value:.{n}g}" for value in medians}) == len(medians)), 12)
    for label, each in summaries.items():
        count = str(each.runs)
        if rate := each.success_rate:
            count = f"{each.successes} of {each.runs}\n{rate.low:.0%} to {rate.high:.0%}"
        costs = _cell(each.evaluations, 3, "never"), _cell(each.seconds, 3, "never")
        rows.append(
            [label, count, *costs, _cell(each.fitness, digits), _cell(each.hidden, 3), _cell(each.links, 3)]
        )
    return rows


def _cell(estimate: Estimate, digits: int, infinite: str | None = None) -> str:
    def number(value: float) -> str:
        if math.isnan(value):
            return "-"
        if infinite and math.isinf(value):
            return infinite
        return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"

    value, low, high = map(number, estimate)
    return value if math.isnan(estimate.low) or low == infinite else f"{value}\n{low} to {high}"


def _explanation(groups: dict[str, list[Run]], can_succeed: bool) -> str:
    text = "Medians of all runs, with 95% intervals beneath."
    if any(sum(run.fitness is not None for run in runs) < FEWEST_FOR_AN_INTERVAL for runs in groups.values()):
        text += f" A median's interval takes {FEWEST_FOR_AN_INTERVAL} runs."
    everyone = [run for runs in groups.values() for run in runs]
    if can_succeed and not all(run.success for run in everyone):
        text += ' A run without success counts as "never".'
    if any(run.fitness is None for run in everyone):
        left_out = "the sizes" if can_succeed else "the other medians"
        text += f" A run that gave no network has the worst fitness, and is left out of {left_out}."
    return text


def _pair_table(pairs: list[Pair]) -> Block:
    rows = [["first", "second", "by", "first wins", "p", "better"]]
    for pair in pairs:
        verdict = pair.better or "not shown"
        rows.append([pair.first, pair.second, pair.measure, f"{pair.wins:.0%}", f"{pair.corrected_p:.2g}", verdict])
    return rows


def _endings(label: str, runs: list[Run], can_succeed: bool) -> Iterator[list[str]]:
    seeds: dict[str, list[int]] = {}
    ordinary = Counter[str]()
    for run in runs:
        if run.error:
            seeds.setdefault(run.error[:_LONGEST_CAUSE], []).append(run.seed)
        elif run.late:
            ordinary[f"succeeded only in the generation that passed the budget of {run.stop_reason}"] += 1
        elif run.fitness is None:
            ordinary[f"ran out of {run.stop_reason} before the first population was scored"] += 1
        elif not run.success and (can_succeed or run.stop_reason not in _ENDINGS):
            ordinary[_ENDINGS.get(run.stop_reason, "stopped: {}").format(run.stop_reason)] += 1
    yield from ([label, str(count), cause] for cause, count in ordinary.most_common())
    errors = sorted(seeds.items(), key=lambda item: -len(item[1]))
    for cause, its in errors[:_MOST_CAUSES]:
        listed = ", ".join(map(str, its[:_MOST_SEEDS])) + ", ..." * (len(its) > _MOST_SEEDS)
        yield [label, str(len(its)), f"{cause} (seed{'s' * (len(its) > 1)} {listed})"]
    if others := sum(len(its) for _, its in errors[_MOST_CAUSES:]):
        yield [label, str(others), "other errors, which the runs and the CSV name"]


def _cautions(terms: Terms, groups: dict[str, list[Run]]) -> Iterator[str]:
    for label, runs in groups.items():
        for name, limit in terms.budget.limits.items():
            spent = [getattr(run, name) or 0 for run in runs if run.stop_reason == name]
            if spent and (share := statistics.median(spent) / limit) < _FAIR_SHARE:
                yield (
                    f"Only whole generations count, and those of {label} are large for this budget: "
                    f"its runs that ran out of {name} could use {share:.0%} of them."
                )
    if len(versions := {run.evoframe for runs in groups.values() for run in runs}) > 1:
        yield f"These runs were made by different versions of evoframe: {', '.join(sorted(versions))}."
