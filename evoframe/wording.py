"""Phrases and tables that the command line, the report and comparisons share."""

from collections.abc import Iterable, Sequence
from html import escape

from evoframe.network import Network


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def size_of(network: Network) -> str:
    return f"{counted(network.n_hidden, 'hidden node')} and {counted(network.n_links, 'link')}"


def goal(maximize: bool, fitness_name: str) -> str:
    return f"{'maximising' if maximize else 'minimising'} {fitness_name}"


def html_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (escape(str(cell)).replace("\n", "<br>") for cell in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in texts) + "</tr>\n"

    return "<table>\n" + line("th", header) * bool(header) + "".join(line("td", row) for row in rows) + "</table>"


def without_formulas(html: str) -> str:
    """Notebooks would typeset what stands between dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
