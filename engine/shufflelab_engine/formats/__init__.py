"""Files as bytes, lines and columns."""
