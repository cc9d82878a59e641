"""A whole population flies through one shared world. All its networks are stepped in one call a frame."""

import numpy as np

import evoframe as ef

FRAMES, FRAMES_A_WALL, GAP = 1000, 40, 0.18


def fly(birds: ef.Networks, rng: np.random.Generator) -> np.ndarray:
    """How many frames each bird lasts. It must pass through a gap in every wall."""
    height, speed = np.full(len(birds), 0.5), np.zeros(len(birds))
    alive, frames = np.ones(len(birds), bool), np.zeros(len(birds))
    gaps = rng.uniform(0.25, 0.75, FRAMES // FRAMES_A_WALL)
    for frame in range(FRAMES):
        wall, passed = divmod(frame + 1, FRAMES_A_WALL)
        above = height - gaps[frame // FRAMES_A_WALL]
        seen = np.column_stack([5 * above, 30 * speed, np.full(len(birds), passed / FRAMES_A_WALL)])
        flaps = birds.step(seen, active=alive)[:, 0] > 0.5
        speed = np.where(flaps, 0.025, speed - 0.003)
        height += speed
        alive &= (height > 0) & (height < 1) & (passed > 0 or abs(height - gaps[wall - 1]) < GAP / 2)
        frames += alive
        if not alive.any():
            break
    return frames


# Each generation meets other walls, so the task is noisy, and kept parents fly again.
run, rng = ef.Evolution("neat", ef.Objective(n_inputs=3, n_outputs=1, noisy=True), seed=1), np.random.default_rng(1)
for _ in range(100):
    run.tell(frames := fly(run.ask(), rng))
    if np.mean(frames == FRAMES) >= 0.2:
        break
print(f"After {run.result.generations} generations, {np.sum(frames == FRAMES)} birds pass every wall.")
