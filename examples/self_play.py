"""Self-play, where a score says only who beat whom.

Two players in turn take one to three sticks from a pile, and whoever takes the last wins. The winning move leaves a
multiple of four.
"""

import numpy as np

import evoframe as ef

MOST_STICKS, ROUNDS = 11, 40
VIEWS = np.eye(MOST_STICKS + 1)[:, 1:]  # For each size of the pile, which input is on.


def wins(players: ef.Networks, rng: np.random.Generator) -> np.ndarray:
    """In each round all are paired at random, and the games run side by side."""
    won = np.zeros(len(players))
    for _ in range(ROUNDS):
        mover, waiting = rng.permutation(len(players)).reshape(2, -1)
        piles, seen = rng.integers(1, MOST_STICKS + 1, len(mover)), np.zeros((len(players), MOST_STICKS))
        while piles.any():
            seen[mover] = VIEWS[piles]
            left = np.maximum(piles - 1 - players.step(seen)[mover].argmax(axis=1), 0)
            won[mover] += (piles > 0) & (left == 0)
            piles, mover, waiting = left, waiting, mover
    return won


# Scores of different generations cannot be compared. With noisy=True, kept parents play again, and the result is
# the best of the latest generation. So progress has to be judged from outside.
task = ef.Objective(n_inputs=MOST_STICKS, n_outputs=3, noisy=True, output="softmax")
run, rng = ef.Evolution("neat", task, seed=1), np.random.default_rng(1)
for _ in range(200):
    run.tell(wins(run.ask(), rng))

piles = np.array([pile for pile in range(1, MOST_STICKS + 1) if pile % 4])
taken = np.minimum(1 + run.result.network(VIEWS[piles]).argmax(axis=1), piles)
print(f"The best player finds the winning move for {np.sum(taken == piles % 4)} of {len(piles)} piles.")
