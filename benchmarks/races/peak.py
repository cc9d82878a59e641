"""The most arithmetic that one core can do in float32."""

from evoframe.kernels import WIDTH, Array, kernel, lane_buffer, load, store
from races.race import cpu_seconds

_STEPS = 2_000_000


def peak_flops() -> float:
    """Too few chains wait for each other, and too many spill from the registers. The best number is tried out."""
    buffer = lane_buffer(7)
    return max(
        2 * WIDTH * n_chains * _STEPS / cpu_seconds(_multiply_add, buffer, n_chains, _STEPS)
        for n_chains in (1, 3, 6) * 5
    )


@kernel
def _multiply_add(buffer: Array, n_chains: int, n_steps: int) -> None:
    a, b, c = load(buffer, 0), load(buffer, 1), load(buffer, 2)
    d, e, f = load(buffer, 3), load(buffer, 4), load(buffer, 5)
    for _ in range(n_steps * (n_chains == 1)):
        a = a * 0.5 + 0.5
    for _ in range(n_steps * (n_chains == 3)):
        a, b, c = a * 0.5 + 0.5, b * 0.5 + 0.5, c * 0.5 + 0.5
    for _ in range(n_steps * (n_chains == 6)):
        a, b, c = a * 0.5 + 0.5, b * 0.5 + 0.5, c * 0.5 + 0.5
        d, e, f = d * 0.5 + 0.5, e * 0.5 + 0.5, f * 0.5 + 0.5
    store(buffer, 6, a + b + c + d + e + f)
