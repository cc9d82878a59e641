"""Tasks, populations and spies that many tests share."""

import numpy as np

import evoframe as ef
import evoframe_plugins as ep

ALGORITHMS = ("neat", "neat-2002", "controlled-neat", "cheat", "cheat-thesis")
XOR_ROWS, XOR_LABELS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]), np.array([0, 1, 1, 0])


def xor_score(network):
    return -float(((network(XOR_ROWS)[:, 0] - XOR_LABELS) ** 2).mean())


def xor_objective(**options):
    return ef.Objective(xor_score, n_inputs=2, n_outputs=1, **options)


def told(n_inputs=2, n_outputs=1, **options):
    return ef.Objective(n_inputs=n_inputs, n_outputs=n_outputs, **options)


def endless_xor():
    """XOR without a test of "solved", so that a run lasts as long as it is asked to."""
    return ef.Classification(XOR_ROWS, XOR_LABELS, scale=False)


def data_task(kind, rows=45, **options):
    options = {"validation": 0} | options
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    if kind == "regression":
        return ef.Regression(X, rng.normal(size=(rows, 2)) * [1, 30], **options)
    n_classes, loss = kind
    return ef.Classification(X, np.arange(rows) % n_classes, loss=loss, **options)


DATA_KINDS = [(2, "cross-entropy"), (2, "mse"), (4, "cross-entropy"), (4, "mse"), "regression"]


def bare(*plugins, size=12, **initial):
    """The least that runs: everyone breeds, and children are copies until `plugins` change them."""
    return ef.Algorithm(ep.InitialTopology(**initial), ep.KeepElite(), ep.TopFraction(1), size=size).add(*plugins)


def wild(size=12, recurrent=False):
    """Every operator at once, with every activation."""
    return bare(
        ep.AlignedCrossover(),
        ep.AddNode(0.4, activation="relu"),
        ep.AddNode(0.3, gentle=True, activation="tanh", gain=0.7),
        ep.AddNode(0.15, layered=True, depth=0.3),
        ep.AddNode(0.15, layered=True, gentle=True, depth=0.3, activation="identity"),
        ep.AddLink(0.8, recurrent=recurrent),
        ep.RemoveLink(0.3),
        ep.RemoveNode(0.2),
        ep.PruneLinks(0.1),
        ep.PruneNodes(0.1),
        ep.MutateWeights(1, scale=0.5, replace=0.5, bound=1.5),
        ep.ChangeWeight(0.5),
        size=size,
    )


def drift(algorithm, task, generations, seed=0, scores=None):
    """A run on scores with many ties, unless they are given."""
    run, rng = ef.Evolution(algorithm, task, seed=seed), np.random.default_rng(seed)
    for _ in range(generations + 1):
        count = len(run.ask())
        run.tell(rng.integers(2, size=count) if scores is None else scores(count))
    return run


class Spy:
    """Wraps hooks, and keeps what went in and what came out."""

    def __init__(self):
        self.parents, self.crossings, self.survivals = [], [], []

    @ef.hookimpl(wrapper=True)
    def select_parents(self, population):
        pairs = yield
        self.parents.append((population, pairs))
        return pairs

    @ef.hookimpl(wrapper=True)
    def cross_over(self, population, parents):
        children = yield
        self.crossings.append((population, parents, children.take(range(len(children)))))
        return children

    @ef.hookimpl(wrapper=True)
    def select_survivors(self, population):
        rows = yield
        self.survivals.append((population, rows))
        return rows


class Tally:
    """A mutation that only notes the edits that it is given."""

    def __init__(self, rate, grows=False):
        self.rate, self.grows, self.edits = rate, grows, []

    @ef.hookimpl
    def mutate(self, offspring, edits):
        self.edits.append(edits.copy())
        return offspring


class Labels:
    """Speciation by a function of the population."""

    def __init__(self, function):
        self.function = function

    @ef.hookimpl
    def speciate(self, population):
        return self.function(population)


def without_lost(logbook):
    return [{name: value for name, value in row.items() if name != "lost"} for row in logbook]
