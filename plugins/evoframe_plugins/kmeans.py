"""Species by k-means clustering."""

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.nearness import GOLDEN

_HASH_BITS = 5


@ef.settings
class KMeansSpeciation:
    """Divide the population into `count` species by k-means, so that no threshold has to be chosen.

    A genome is a point with one axis for whether it has a link, and one for that link's weight times `weight`. The
    axes are hashed onto 64. Centres carry over between generations and move for up to `iterations` steps. One that
    loses all its members starts a new species at the genome that is farthest from its own.
    """

    count: ef.Count = 5
    weight: NonNegative = 0.4
    iterations: ef.Count = 3

    @ef.hookimpl
    def speciate(self, population: ef.Population, context: ef.Context) -> Array:
        from scipy.cluster.vq import vq  # Slow to import.

        points, state = self._points(population.genomes), context.state
        centres, labels = state.get("centres", points[:0]), state.get("labels", np.arange(0))
        if labels.ndim != 1 or centres.shape != (len(labels), points.shape[1]):
            raise ef.EvoframeError("KMeansSpeciation's state is damaged: it needs one centre for each label.")
        # A resumed run can have another count, or another size of population.
        count = min(self.count, len(points) // 2)
        rows = context.rng.permutation(len(points))[: max(0, count - len(labels))]
        centres = state["centres"] = np.concatenate([centres[:count], points[rows]])
        labels = state["labels"] = np.append(labels[:count], labels.max(initial=-1) + 1 + np.arange(len(rows)))
        for _ in range(self.iterations):
            nearest, distances = vq(points, centres, check_finite=False)
            for species in range(len(centres)):
                if len(members := points[nearest == species]):
                    centres[species] = members.mean(axis=0)
                elif distances.max() > 1e-6:
                    centres[species], labels[species] = points[distances.argmax()], labels.max() + 1
                    distances[distances.argmax()] = 0
        return labels[vq(points, centres, check_finite=False)[0]]

    def _points(self, genomes: ef.Genomes) -> Array:
        """Feature hashing with random signs, which keeps distances on average."""
        links, width = genomes.genes.links, 2**_HASH_BITS
        hashes = (links["innovation"].astype(np.uint64) * GOLDEN) >> np.uint64(63 - _HASH_BITS)
        axes, signs = np.divmod(hashes.astype(np.int64), 2)
        cells = np.arange(len(genomes)).repeat(np.diff(genomes.genes.link_start)) * width + axes
        present = (2.0 * signs - 1) * links["enabled"]
        halves = (
            np.bincount(cells, each, len(genomes) * width)
            for each in (present, present * self.weight * links["weight"])
        )
        return np.hstack([half.reshape(-1, width) for half in halves]).astype(np.float64)
