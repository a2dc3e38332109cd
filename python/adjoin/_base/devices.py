"""The devices "cpu" and "cuda", and how DLPack names them."""

from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._core import Array

DLPACK_CPU = (1, 0)
DLPACK_CUDA = (2, 0)
# Two of the values of DLPack's `stream` that are not a stream's handle.
_NO_WAITING = -1
_LEGACY_DEFAULT_STREAM = 1


def device_name(device: object) -> str:
    """The name of a device. It also takes PyTorch's devices, which print as their names."""
    name = str(device)
    if name not in ("cpu", "cuda", "cuda:0"):
        hint = ", and choose the GPU with CUDA_VISIBLE_DEVICES" if name.startswith("cuda:") else ""
        raise located(errors.ValueError, f'there is no device {name!r}; use "cpu" or "cuda"{hint}')
    return name.partition(":")[0]


def placed(x: Array, device: object) -> Array:
    """`x` moved to `device`, or `x` itself if that is None."""
    return x if device is None else _core.to_device(x, device_name(device))


def stream_for(source: Any) -> dict[str, int]:
    """The argument of `source.__dlpack__` that makes our stream wait for its elements."""
    locate = getattr(source, "__dlpack_device__", None)
    return {"stream": _core.gpu_stream()} if locate and tuple(locate()) == DLPACK_CUDA else {}


def waiting_stream(stream: object) -> int:
    """The handle of the stream that a DLPack consumer has named, or 0 for none."""
    if stream is None:
        return _LEGACY_DEFAULT_STREAM
    if not isinstance(stream, int) or stream == 0 or stream < _NO_WAITING:
        raise BufferError(f"{stream!r} is not a CUDA stream; give a handle, 1, 2, -1 or None")
    return max(stream, 0)
