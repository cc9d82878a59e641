"""Trainers: the black box that takes untrained children and returns trained ones."""
