"""Operators that apply edits. How many each child gets is decided elsewhere."""
