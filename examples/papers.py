"""The three published algorithms, each on the XOR problem as its paper scores it."""

import evoframe as ef
import evoframe_plugins as ep

papers = {
    "NEAT (Stanley and Miikkulainen 2002)": (ep.neat_2002(), ef.task("xor", fitness="neat")),
    "Mutation control (Galchenkov and Nevrev)": (ep.controlled_neat(), ef.task("xor", fitness="control")),
    "CHEAT (Moberg 2020)": (ep.cheat_thesis(settings="xor"), ef.task("xor")),
}
for name, (algorithm, task) in papers.items():
    result = ef.Evolution(algorithm, task, seed=1).evolve(generations=300)
    print(f"{name}: {result.stop_reason} in {result.generations} generations, by {result.network}")
