"""Texels: the element that repeats within one photo, its graph-union, and all its occurrences."""
