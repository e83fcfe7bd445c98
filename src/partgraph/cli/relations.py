"""Taxonomy, context and search by example."""
