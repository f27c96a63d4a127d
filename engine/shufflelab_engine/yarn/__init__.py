"""Containers, and the choice of a node for each task."""
