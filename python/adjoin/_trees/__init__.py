"""Trees of arrays: their nodes, their structures, and their static values."""
