"""One runtime for every front end: split, map, combine, shuffle, reduce, commit."""
