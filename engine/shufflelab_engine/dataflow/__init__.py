"""The logical plan that Hive and Pig share, its rules, and its cut into jobs."""
