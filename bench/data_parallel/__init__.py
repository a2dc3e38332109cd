"""Data-parallel training steps, beside PyTorch's DistributedDataParallel."""
