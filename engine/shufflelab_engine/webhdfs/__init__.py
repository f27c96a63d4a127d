"""The simulated HDFS over its REST protocol, for clients in other processes."""
