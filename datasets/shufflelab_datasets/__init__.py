"""Seeded generators and a few small real tables."""
