"""Tables as files: reading them by their schema, and writing them."""
