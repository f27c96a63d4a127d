"""`hdfs dfs` and `hadoop fs`."""
