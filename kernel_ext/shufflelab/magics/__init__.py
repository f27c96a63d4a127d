"""The magics. Each is a thin call to the Cluster API."""
