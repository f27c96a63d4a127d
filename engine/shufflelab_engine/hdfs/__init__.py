"""A simulated HDFS: a NameNode in SQLite, and real block files on DataNodes."""
