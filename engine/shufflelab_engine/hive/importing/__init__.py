"""A table in one call, from a DataFrame or a file whose format is worked out."""
