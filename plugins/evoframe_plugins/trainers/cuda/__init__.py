"""`SGD` on an NVIDIA GPU. Only `kernel` and `launching` import CUDA, and only once a run has found a GPU."""
