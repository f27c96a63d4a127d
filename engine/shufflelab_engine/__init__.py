"""The cluster itself. It computes and emits events; it never draws."""

# Conda's sqlite3 needs conda's libstdc++, and cannot load once Arrow has loaded the system's.
import sqlite3  # noqa: F401
