"""The same workloads, written for other libraries."""
