"""The programs of Hadoop's examples jar."""
