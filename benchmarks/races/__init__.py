"""The parts of `speed.py`. Each module has `races(experiment)`, which yields a `Race` as each is run."""
