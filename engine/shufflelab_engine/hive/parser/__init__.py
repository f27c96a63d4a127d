"""HiveQL text to the tree in syntax.py."""
