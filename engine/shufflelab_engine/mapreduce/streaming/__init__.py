"""Hadoop Streaming: a job whose mapper and reducer are programs that read and print lines."""
