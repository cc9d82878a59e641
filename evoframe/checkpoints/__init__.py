"""Saving a run, and going on from there. docs/checkpoint-format.md describes the file."""
