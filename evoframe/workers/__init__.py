"""Where evaluation and training run: here, on threads, in a pool of processes, or on an executor."""
