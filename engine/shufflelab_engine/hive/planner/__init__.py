"""A query's tree to a typed logical plan."""
