"""The parts of NEAT, NEAT with mutation control and CHEAT, and the named sets of them."""

from evoframe_plugins.crossover import AlignedCrossover
from evoframe_plugins.growth import AdaptiveGrowth, ConstantGrowth, PhasedGrowth
from evoframe_plugins.initial import InitialTopology
from evoframe_plugins.intensity import ConstantIntensity, MutationControl, OneFifthRule
from evoframe_plugins.kmeans import KMeansSpeciation
from evoframe_plugins.mutation.activations import ChangeActivation
from evoframe_plugins.mutation.links import AddLink, RemoveLink
from evoframe_plugins.mutation.nodes import AddNode, RemoveNode
from evoframe_plugins.mutation.pruning import PruneLinks, PruneNodes
from evoframe_plugins.mutation.weights import ChangeWeight, MutateWeights
from evoframe_plugins.parents import SharedFitness, TopFraction
from evoframe_plugins.parsimony import SizeCost
from evoframe_plugins.replacement import Duel, KeepChampions, KeepElite
from evoframe_plugins.saved import StartFrom
from evoframe_plugins.selectors import ParetoSurvivors, SelectParents, SelectSurvivors
from evoframe_plugins.sets import cheat, cheat_thesis, controlled_neat, neat, neat_2002
from evoframe_plugins.speciation import ThresholdSpeciation
from evoframe_plugins.statistics import RecordStatistics
from evoframe_plugins.tabular import SampleSizeCost, WideStart, tabular
from evoframe_plugins.trainers.baldwinian import Baldwinian
from evoframe_plugins.trainers.cma import CMA
from evoframe_plugins.trainers.cuda.plugin import CudaSGD
from evoframe_plugins.trainers.focused import FocusedCMA
from evoframe_plugins.trainers.genetic import GeneticTrainer
from evoframe_plugins.trainers.lbfgs import LBFGS
from evoframe_plugins.trainers.sgd import SGD
from evoframe_plugins.trainers.stopping import Evidence, TwoWindows, ValidationPatience

__all__ = [
    "CMA",
    "LBFGS",
    "SGD",
    "AdaptiveGrowth",
    "AddLink",
    "AddNode",
    "AlignedCrossover",
    "Baldwinian",
    "ChangeActivation",
    "ChangeWeight",
    "ConstantGrowth",
    "ConstantIntensity",
    "CudaSGD",
    "Duel",
    "Evidence",
    "FocusedCMA",
    "GeneticTrainer",
    "InitialTopology",
    "KMeansSpeciation",
    "KeepChampions",
    "KeepElite",
    "MutateWeights",
    "MutationControl",
    "OneFifthRule",
    "ParetoSurvivors",
    "PhasedGrowth",
    "PruneLinks",
    "PruneNodes",
    "RecordStatistics",
    "RemoveLink",
    "RemoveNode",
    "SampleSizeCost",
    "SelectParents",
    "SelectSurvivors",
    "SharedFitness",
    "SizeCost",
    "StartFrom",
    "ThresholdSpeciation",
    "TopFraction",
    "TwoWindows",
    "ValidationPatience",
    "WideStart",
    "cheat",
    "cheat_thesis",
    "controlled_neat",
    "neat",
    "neat_2002",
    "tabular",
]
