"""The parts of NEAT, NEAT with mutation control and CHEAT, and the named sets of them."""

from evoframe_plugins.crossover import AlignedCrossover
from evoframe_plugins.growth import AdaptiveGrowth
from evoframe_plugins.initial import InitialTopology
from evoframe_plugins.intensity import MutationControl
from evoframe_plugins.mutation.links import AddLink, RemoveLink
from evoframe_plugins.mutation.nodes import AddNode, RemoveNode
from evoframe_plugins.mutation.pruning import PruneLinks, PruneNodes
from evoframe_plugins.mutation.weights import ChangeWeight, MutateWeights
from evoframe_plugins.parents import SharedFitness, TopFraction
from evoframe_plugins.parsimony import ParetoSurvivors, SizeCost
from evoframe_plugins.replacement import Duel, KeepChampions, KeepElite
from evoframe_plugins.selectors import SelectParents, SelectSurvivors
from evoframe_plugins.sets import cheat, cheat_thesis, controlled_neat, neat, neat_2002
from evoframe_plugins.speciation import ThresholdSpeciation
from evoframe_plugins.trainers.genetic import GeneticTrainer
from evoframe_plugins.trainers.sgd import SGD
from evoframe_plugins.trainers.stopping import TwoWindows

__all__ = [
    "SGD",
    "AdaptiveGrowth",
    "AddLink",
    "AddNode",
    "AlignedCrossover",
    "ChangeWeight",
    "Duel",
    "GeneticTrainer",
    "InitialTopology",
    "KeepChampions",
    "KeepElite",
    "MutateWeights",
    "MutationControl",
    "ParetoSurvivors",
    "PruneLinks",
    "PruneNodes",
    "RemoveLink",
    "RemoveNode",
    "SelectParents",
    "SelectSurvivors",
    "SharedFitness",
    "SizeCost",
    "ThresholdSpeciation",
    "TopFraction",
    "TwoWindows",
    "cheat",
    "cheat_thesis",
    "controlled_neat",
    "neat",
    "neat_2002",
]
