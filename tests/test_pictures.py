"""What the pictures show, read back from their axes."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import evoframe as ef
import evoframe_plugins as ep
from evoframe.plot.canvas import BLUE, ORANGE
from support import data_task, drift, told, wild

OF_A_RUN = [ef.plot.fitness, ef.plot.size, ef.plot.species, ef.plot.front, ef.plot.intensity]


def drawn(picture, subject, **options):
    ax = Figure(layout="constrained").subplots()
    assert picture(subject, ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def lines(ax):
    return {line.get_label(): list(line.get_ydata()) for line in ax.lines}


def forward(network):
    return [
        (*ends, link["weight"]) for *ends, link in network.to_networkx().edges(data=True) if not link["recurrent"]
    ]


@pytest.fixture(scope="module")
def result():
    return ef.Evolution(ep.neat().add(ep.MutationControl()), "spirals", seed=1).evolve(40)


def test_curves_are_the_logbook_and_the_front(result):
    column = result.logbook.select
    assert list(lines(drawn(ef.plot.fitness, result)).values()) == [column("best"), column("mean")]
    assert list(lines(drawn(ef.plot.size, result)).values()) == list(
        column("links", "mean_links", "hidden", "mean_hidden")
    )
    assert lines(drawn(ef.plot.intensity, result))["intensity"][1:] == column("intensity")[1:]
    front = drawn(ef.plot.front, result).lines[0].get_xydata().tolist()
    assert front == [[point.size, point.fitness] for point in result.front]


def test_each_species_has_a_band_as_tall_as_its_share(result):
    image = drawn(ef.plot.species, result).images[0].get_array()
    for row, pixels in zip(result.logbook, image.transpose(1, 0, 2), strict=True):
        sizes = [int(pair.split(":")[1]) for pair in row.get("species_sizes", "0:50").split()]
        assert (len(sizes), sum(sizes)) == (row["species"], 50)
        assert sorted(np.unique(pixels, axis=0, return_counts=True)[1] * 50 / len(pixels)) == sorted(sizes)
    assert "species_sizes" not in str(result.logbook)


@pytest.mark.parametrize("recurrent", [False, True])
def test_links_lead_to_the_right_in_the_colour_of_their_sign(recurrent):
    for network in drift(wild(recurrent=recurrent), told(3, 2), 12).ask()[:4]:
        ax, links = drawn(ef.plot.network, network), network.describe()["links"]
        weights = sorted((weight for *_, weight in forward(network)), key=abs)
        ends, widths = np.array(ax.collections[0].get_segments()), ax.collections[0].get_linewidths()
        assert (ends[:, 0, 0] < ends[:, 1, 0]).all()
        assert [tuple(colour[:3]) for colour in ax.collections[0].get_colors()] == [
            to_rgb(BLUE if weight > 0 else ORANGE) for weight in weights
        ]
        assert list(widths) == sorted(widths)
        assert len(ax.patches) == len(links) - len(weights)
        assert len({tuple(place) for line in ax.lines for place in line.get_xydata()}) == 5 + network.n_hidden


def test_names_and_labels_are_drawn_as_they_are():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["$x^$", "line\nbreak"])
    y = np.resize(["_first", r"$\nonsense$", "third"], 30)
    result = ef.Evolution("neat", ef.Classification(X, y), seed=1).evolve(2)
    texts = [text.get_text() for text in drawn(ef.plot.network, result).texts]
    assert texts == ["$x^$", "line break", *sorted(set(y))]
    assert len(drawn(ef.plot.surface, result).get_legend().get_texts()) == 3


def test_a_surface_has_the_networks_answers_under_the_rows():
    X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 100] + [0, 5000]
    result = ef.Evolution("cheat", ef.Regression(X, X @ [50, 1]), seed=1).evolve(3)
    for ax in (drawn(ef.plot.surface, result), drawn(ef.plot.surface, result.network, X=X, y=X @ [50, 1])):
        left, right, bottom, top = ax.images[0].get_extent()
        assert ax.images[0].get_array()[[0, -1], [-1, 0]].tolist() == pytest.approx(
            result.network.predict([[right, bottom], [left, top]]), rel=1e-5
        )
        assert np.allclose(np.sort(ax.collections[0].get_offsets(), 0), np.sort(X, 0), atol=1e-3)


@pytest.mark.parametrize("scores", [[0.0], [np.inf], [-np.inf], [1.7e308, -1.7e308, 1.0], [5e-324, 1e100, np.nan]])
def test_any_scores_can_be_drawn(scores):
    algorithm = ep.neat(6).add(ep.MutationControl())
    result = drift(algorithm, told(maximize=False), 2, scores=lambda count: np.resize(scores, count)).result
    for picture in (*OF_A_RUN, ef.plot.network, ef.plot.surface):
        assert drawn(picture, result).has_data()


def test_without_axes_pyplot_makes_them(result):
    pyplot.switch_backend("agg")
    assert ef.plot.network(result).figure is pyplot.gcf()
    pyplot.close("all")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda result: ef.plot.fitness(result.network), "needs the result of a run, not Network"),
        (lambda result: ef.plot.network(result.logbook), "needs a network or the result"),
        (lambda result: ef.plot.size(result, Figure()), "one matplotlib Axes, not Figure"),
        (lambda result: ef.plot.intensity(ef.Evolution("neat", "xor").evolve(1)), "MutationControl"),
        (lambda result: ef.plot.surface(ef.Evolution("neat", data_task("regression")).evolve(0)), "has 3"),
        (lambda result: ef.plot.surface(result, X=[[0, 0]], y=["a"]), "the label 'a'"),
        (lambda result: ef.plot.surface(result, X=[[0, 0]], y=[0, 1]), "y has 2"),
        (lambda result: ef.plot.surface(result, X=[0, 0]), r"\(rows, 2\)"),
    ],
)
def test_mistakes_are_named(result, mistake, message):
    with pytest.raises(ef.EvoframeError, match=message):
        mistake(result)


def test_a_few_very_bad_networks_do_not_squash_the_best():
    rng = np.random.default_rng(0)
    result = drift(ep.neat(), told(), 9, scores=lambda count: np.append(-1e9, rng.random(count - 1))).result
    low, high = drawn(ef.plot.fitness, result).get_ylim()
    assert 0 < low < result.logbook[0]["best"] <= result.fitness < high < 2
