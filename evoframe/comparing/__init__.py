"""Comparing algorithms over many seeds, under one budget."""
