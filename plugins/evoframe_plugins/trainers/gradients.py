"""What every trainer that follows gradients needs of a run."""

import evoframe as ef


def require_gradients(trainer: object, algorithm: ef.Algorithm, task: ef.Task) -> ef.DataTask:
    """The task, if the trainer can get gradients from it under this algorithm."""
    name, way_out = type(trainer).__name__, "Swap in a gradient-free trainer: cma, genetic"
    if not isinstance(task, ef.DataTask):
        raise ef.EvoframeError(f"{name} needs gradients, and the task {task.name} gives only rewards. {way_out}.")
    for plugin in algorithm:
        if getattr(plugin, "recurrent", False):
            raise ef.EvoframeError(
                f"{name} cannot train the recurrent links of {type(plugin).__name__}. {way_out}. "
                "Or set recurrent=False."
            )
    return task
