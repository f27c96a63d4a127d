"""HiveQL, lowered to the shared plan."""
