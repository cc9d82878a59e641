"""radiate, with the settings of its own XOR example for Python, its fitness in Rust, and its one default thread.

Its generation is a smaller job than NEAT's. It has no species, and scores only the genomes that have changed.
"""

import json
import math
import time
from statistics import fmean

import numpy as np
import radiate as rd

from races.search import XOR, Run

NAME = "radiate"


def evolve(size: int, generations: int, seed: int) -> Run:
    started = time.process_time()
    result = _engine(seed).size(size).limit(rd.Limit.generations(generations)).run()
    seconds = time.process_time() - started
    members = json.loads(result.to_json())["Graph32"]["ecosystem"]["population"]["individuals"]
    graphs = [member["genotype"]["chromosomes"][0]["nodes"] for member in members]
    hidden = fmean(sum(node["node_type"] == "Vertex" for node in graph) for graph in graphs)
    # A weight is a node of its own, in the middle of a link.
    ends = [node for graph in graphs for node in graph if node["node_type"] != "Edge"]
    links = sum(len(node["incoming"]["inner"]) for node in ends) / len(graphs)
    scored = (result.metrics()["count.evaluation"].sum() - size) / generations
    return Run(seconds, scored, hidden, links)


def solve(error: float, seed: int) -> float:
    """Seconds to reach this error on XOR, with the example's population of 100 and limit of 1,000 generations."""
    started = time.process_time()
    result = _engine(seed).limit(rd.Limit.score(error), rd.Limit.generations(1000)).run()
    return time.process_time() - started if result.score()[0] <= error else math.inf


def _engine(seed: int) -> rd.Engine:
    rd.random.seed(seed)  # Seeding again does not repeat a run, so its figures vary more than the others'.
    vertices = [rd.Op.add(), rd.Op.mul(), rd.Op.linear()]
    codec = rd.GraphCodec.directed((2, 1), vertices, edge=rd.Op.weight(), output=rd.Op.linear(), dtype=rd.Float32)
    inputs, targets = np.float32(XOR.inputs), np.float32(XOR.labels).reshape(-1, 1)
    # The example allows recurrent links. With them, many of its solutions have only learnt the order of the rows.
    growth = rd.Mutate.graph(0.1, 0.1, allow_recurrent=False)
    engine = rd.Engine(codec).regression(inputs, targets, loss=rd.MSE)
    return engine.alter(rd.Cross.graph(0.5, 0.5), rd.Mutate.op(0.07, 0.05), growth)
