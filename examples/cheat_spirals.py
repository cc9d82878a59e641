"""CHEAT on the spirals: evolve a classifier, test it on fresh points, and save it."""

import evoframe as ef

result = ef.Evolution("cheat", "spirals", seed=1).evolve()
print(result.stop_reason, "after", result.generations, "generations:", result.network)

fresh = ef.task("spirals", seed=1)
print(f"{(result.network.predict(fresh.X) == fresh.y).mean():.1%} of fresh points are right")

result.network.save("spirals.json")
print(ef.Network.load("spirals.json").predict([[3.1, 0.0], [-3.1, 0.0]]))
