"""The benchmark of a large team: `make bench`."""
