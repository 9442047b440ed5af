"""Temporal: a server embedded in the home folder, or the one at `TEMPORAL_ADDRESS`."""
