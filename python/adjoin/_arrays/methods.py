"""The methods of `Array` that are written in Python."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from adjoin import _core
from adjoin._arrays import (
    complex_numbers,
    conversion,
    data_types,
    elementwise,
    manipulation,
    objects,
    products,
    reductions,
    sorting,
)
from adjoin._arrays.indexing import Selector
from adjoin._base import devices, dtypes, errors
from adjoin._base.errors import located
from adjoin._base.typing import DTypeLike, Size
from adjoin._core import Array

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


def _for_numpy(function: Callable[..., Array]) -> Callable[..., Array]:
    """NumPy's functions call these methods, with None for the options that were not given."""

    @functools.wraps(function)
    def method(self: Array, /, *args: Any, **kwargs: Any) -> Array:
        for name in ("out", "dtype") if kwargs else ():
            if kwargs.get(name, ...) is None:
                del kwargs[name]
        return function(self, *args, **kwargs)

    return method


def _values(x: Array) -> Any:
    """As a NumPy array, for reading only, whatever the type and whether or not it is traced."""
    constant = _core.library.stop_gradient(x) if _core.is_traced(x) else x
    if dtypes.to_dtype(x.dtype) is dtypes.bfloat16:
        constant = conversion.asarray(constant, dtypes.float32)
    return constant.__array__()


def _type_text(x: Array) -> str:
    sizes = (str(size) if isinstance(size, int) else "?" for size in x.shape)
    return f"{x.dtype}[{','.join(sizes)}]"


def _restore(values: Any, dtype: DTypeLike, weak: bool, device: str | None = None) -> Array:
    restored = conversion.asarray(values, dtype)
    return devices.placed(_core.weakened(restored) if weak else restored, device)


class Methods:
    """An immutable array.

    It is either concrete, or stands for a value of a function that a transform is tracing. Make one
    with `asarray`. `x.at[i].set(v)` gives a changed copy.
    """

    # Makes NumPy's operators leave the work to ours.
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]

    @property
    def __pandas_priority__(self: Any) -> int:
        """pandas cannot hold a traced array, so it must defer to one. Its own go up to 4000."""
        return 5000 if _core.is_traced(self) else 0

    all = _for_numpy(reductions.all)
    any = _for_numpy(reductions.any)
    argmax = _for_numpy(reductions.argmax)
    argmin = _for_numpy(reductions.argmin)
    max = _for_numpy(reductions.max)
    mean = _for_numpy(reductions.mean)
    min = _for_numpy(reductions.min)
    prod = _for_numpy(reductions.prod)
    std = _for_numpy(reductions.std)
    sum = _for_numpy(reductions.sum)
    var = _for_numpy(reductions.var)

    argsort = sorting.argsort
    astype = data_types.astype
    clip = elementwise.clip
    conj = conjugate = complex_numbers.conj
    copy = objects.copy
    cumprod = reductions.cumprod
    cumsum = reductions.cumsum
    diagonal = manipulation.diagonal
    dot = products.dot
    flatten = manipulation.ravel
    nonzero = sorting.nonzero
    ravel = manipulation.ravel
    repeat = manipulation.repeat
    round = _for_numpy(elementwise.round)
    sort = sorting.sort
    squeeze = manipulation.squeeze
    swapaxes = manipulation.swapaxes
    trace = products.trace

    @property
    def at(self: Any) -> Selector:
        """`x.at[key]` selects elements to `get`, `set` or `add` to."""
        return Selector(self)

    @property
    def mT(self: Any) -> Array:
        """The array with its last two axes swapped."""
        return manipulation.matrix_transpose(self)

    @property
    def real(self: Any) -> Array:
        """The real part."""
        return complex_numbers.real(self)

    @property
    def imag(self: Any) -> Array:
        """The imaginary part."""
        return complex_numbers.imag(self)

    @property
    def device(self: Any) -> str:
        """Where its elements are: "cpu" or "cuda"."""
        return "cuda" if _core.is_on_gpu(self) else "cpu"

    @property
    def nbytes(self: Any) -> Any:
        """The bytes that its elements take when they are dense."""
        return self.size * self.dtype.itemsize

    def reshape(self: Any, *shape: Any) -> Array:
        """Takes a shape, or its sizes."""
        return _core.library.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self: Any, *axes: Any) -> Array:
        """Takes a sequence of axes, or the axes. By default it reverses them."""
        is_one_sequence = len(axes) == 1 and not hasattr(axes[0], "__index__")
        return manipulation.transpose(self, axes[0] if is_one_sequence else axes or None)

    def view(self: Any, dtype: DTypeLike) -> Array:
        """The same bytes as another type, as `bitcast` gives them."""
        return _core.library.bitcast(self, dtype)

    def tolist(self: Any) -> Any:
        """The elements as nested lists of Python numbers, with no derivative."""
        return _values(self).tolist()

    def to_device(self: Any, device: object, /, *, stream: None = None) -> Array:
        """The array itself if it is on that device, and otherwise a copy there.

        For a traced array it means that the whole program runs there.
        """
        return self if device == self.device else devices.placed(self, device)

    def block_until_ready(self: Any) -> Array:
        """The array itself, once the GPU has computed it. Reading the elements waits too."""
        _core.wait_for(self)
        return self  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        message = "an Array is immutable; write x = x.at[i].set(v) in place of x[i] = v"
        raise located(errors.TypeError, message)

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise located(errors.TypeError, "a scalar has no length, and cannot be iterated over")
        length: Size = self.shape[0]
        if not isinstance(length, int):
            message = "this length is known only at run time; use x.shape[0], and aj.fori_loop"
            raise located(errors.TraceError, message)
        return length

    def __iter__(self: Any) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self: Any) -> bool:
        return bool(self.item())

    def __int__(self: Any) -> int:
        return int(self.item())

    def __index__(self: Any) -> int:
        if self.ndim != 0 or self.dtype.kind not in "iu":
            message = f"only an integer scalar can be used as an integer, not {_type_text(self)}"
            raise located(errors.TypeError, message)
        return operator.index(self.item())

    def __complex__(self: Any) -> complex:
        return complex(float(self.real), float(self.imag))

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        return round(self.item(), ndigits)

    def __divmod__(self: Any, other: Any) -> tuple[Array, Array]:
        return self // other, self % other

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        import adjoin  # Not at the top, since the package imports this module.

        if api_version is not None:
            errors.choose("api_version", api_version, dict.fromkeys(API_VERSIONS))
        return adjoin

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        """A read-only NumPy array over the same memory, unless a copy is asked for or needed."""
        _core.require_exportable(self)
        if self.device != "cpu":
            if copy is False:
                message = "NumPy cannot share the GPU's memory; use copy=None"
                raise located(errors.ValueError, message)
            return self.to_device("cpu").__array__(dtype, copy)
        if self.dtype is dtypes.bfloat16:
            bits = _core.reinterpret(self, dtypes.uint16)
            return np.array(bits.__array__().view(self.dtype.dtype), dtype, copy=copy)
        return np.array(memoryview(self), dtype, copy=copy)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        return devices.DLPACK_CPU if self.device == "cpu" else devices.DLPACK_CUDA

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Shares the elements, which the receiver must not write to unless it asked for a copy."""
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted != own and (wanted != devices.DLPACK_CPU or copy is False):
            raise BufferError(f"this Array is on {self.device!r}; move it with to_device")
        is_versioned = max_version is not None and max_version[0] >= 1
        if wanted == devices.DLPACK_CUDA:
            return _core.to_capsule(self, is_versioned, bool(copy), devices.waiting_stream(stream))
        if stream is not None:
            raise BufferError("the CPU's memory has no streams")
        return _core.to_capsule(self.to_device("cpu"), is_versioned, bool(copy) or wanted != own, 0)

    def __copy__(self: Any) -> Array:
        return _core.independent(self)

    def __deepcopy__(self: Any, memo: object) -> Array:
        return _core.independent(self)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        _core.require_exportable(self)  # The copy would have no derivative.
        return _restore, (_values(self), self.dtype, self.weak_type, self.device)

    def __format__(self: Any, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __str__(self: Any) -> str:
        return str(_values(self)) if _core.has_value(self) else repr(self)

    def __repr__(self: Any) -> str:
        try:
            if not _core.has_value(self):
                return f"Traced<{_type_text(self)}>"
        except errors.TraceError:
            return "Traced<its trace has ended>"
        except errors.ValueError:
            return "Array(<donated>)"
        values = _values(self)
        text = np.array2string(values, separator=", ", prefix="Array(")
        shape = f", shape={values.shape}" if values.size == 0 and values.ndim > 1 else ""
        weak = ", weak_type=True" if self.weak_type else ""
        device = "" if self.device == "cpu" else f", device={self.device!r}"
        return f"Array({text}{shape}, dtype={self.dtype}{weak}{device})"


def complete_array_class() -> None:
    for name, member in vars(Methods).items():
        if name not in ("__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"):
            setattr(Array, name, member)
    Array.__module__ = "adjoin"
