"""Times a copy of BYTES bytes within the GPU, the yardstick of its bandwidth: BYTES SECONDS."""

import sys
from typing import Any

import torch

from timing import DEVICE, report


def main(size: str, seconds: str) -> None:
    source = torch.ones(int(size) // 4, device=DEVICE)
    target = torch.zeros_like(source)

    def copy() -> Any:
        target.copy_(source)
        torch.get_device_module(DEVICE).synchronize()
        return target

    report(copy, lambda result: result[-1].item(), float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
