"""Pig Latin, lowered to the shared plan."""
