"""The hdfs, hadoop, mapred, yarn, hive and pig commands."""
