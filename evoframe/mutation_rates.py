"""The rates of a run's mutations, and whether they can give what its policies ask for."""

import numpy as np

from evoframe.algorithm import name_of
from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.kernels.allotment import Rates
from evoframe.plugin_settings import Probability, checked
from evoframe.stages import Stages


class MutationRates:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        plugins = [holder.plugin for holder in stages["mutate"]]
        rates = [checked(f"{name_of(each)}'s rate", getattr(each, "rate", 1), Probability) for each in plugins]
        effects = [bool(getattr(each, "grows", False)) - bool(getattr(each, "shrinks", False)) for each in plugins]
        self._fixed = Rates(np.array([rates], np.float64), np.array(effects, np.int64))
        self._traits = {
            index: holder.traits["rate"] for index, holder in enumerate(stages["mutate"]) if "rate" in holder.traits
        }
        self._require("count_edits", np.ones(len(plugins), np.bool_), "a mutation")
        self._require("structural_edits", self._fixed.effects > 0, "a mutation that adds nodes or links")
        if any(getattr(holder.plugin, "shrinks", False) for holder in stages["structural_edits"]):
            self.require_shrinking()

    def require_shrinking(self) -> None:
        self._require("structural_edits", self._fixed.effects < 0, "a mutation that removes nodes or links")

    def for_children(self, traits: dict[str, Array], count: int) -> Rates:
        if not self._traits:
            return self._fixed
        rates = self._fixed.rates.repeat(count, axis=0)
        for index, name in self._traits.items():
            rates[:, index] = traits[name]
        return self._fixed._replace(rates=rates)

    def _require(self, hook: str, suitable: Array, needed: str) -> None:
        if self._stages[hook] and not self._fixed.rates[0, suitable].any():
            name = name_of(self._stages[hook][0].plugin)
            present = ", ".join(name_of(holder.plugin) for holder in self._stages["mutate"]) or "none"
            raise EvoframeError(
                f"{name} needs {needed}, with a rate above 0, and the mutations are: {present}. "
                f"Add one, or use algorithm.without({name})."
            )
