"""Real Hadoop and Spark in a JVM, on the simulated HDFS."""
