"""Score networks on a Dask cluster: a local one, unless the address of a scheduler is given."""

import argparse

from distributed import Client

import evoframe as ef


def distance_left(network):
    """Bring a cart to rest at the origin."""
    position, speed = 1.0, 0.0
    for _ in range(100):
        speed += 0.1 * network.step((position, speed))[0]
        position += 0.1 * speed
    return abs(position) + abs(speed)


if __name__ == "__main__":  # Dask's local workers import this file.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", nargs="?", help="as in tcp://host:8786")
    address = parser.parse_args().scheduler
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    task = ef.Objective(distance_left, n_inputs=2, n_outputs=1, maximize=False, output="tanh")
    with (
        Client(address) if address else Client(**local) as client,
        ef.Evolution("neat", task, seed=1, executor=client) as run,
    ):
        print(run.evolve(generations=100, target=0.01))
