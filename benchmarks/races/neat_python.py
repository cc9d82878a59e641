"""neat-python, with the settings of its own XOR example."""

import configparser
import tempfile
from pathlib import Path

import neat


def config(size: int, n_inputs: int = 2, n_outputs: int = 1) -> neat.Config:
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).parents[1] / "neat_python.ini")
    settings["NEAT"]["pop_size"] = str(size)
    settings["DefaultGenome"].update(num_inputs=str(n_inputs), num_outputs=str(n_outputs))
    with tempfile.TemporaryDirectory() as folder:  # It takes its settings only from a file.
        with (path := Path(folder, "settings.ini")).open("w") as file:
            settings.write(file)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(path))
