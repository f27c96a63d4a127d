"""Python functions and Streaming commands, turned into jobs."""
