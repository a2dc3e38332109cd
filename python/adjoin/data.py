"""Pipelines that feed a program, from outside it or from within compiled code.

    batches = aj.data.from_arrays((x, y)).shuffle().batch(128)
    loader = aj.data.Loader(batches, seed=0)
    for x, y in loader: ...

A sample is a tree of arrays. The work is done by native threads, without Python.
"""

import numbers
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from adjoin import _core
from adjoin._base import errors
from adjoin._base.devices import device_name
from adjoin._base.dtypes import float32
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import ArrayLike, Function, PathLike, Tree
from adjoin._core import Array, Structure, defaults
from adjoin._trees.structure import Results, flatten_arrays, subtrees

__all__ = [
    "Batch", "Dataset", "Loader", "from_arrays", "from_csv", "from_idx", "from_images", "from_npy",
]  # fmt: skip

_SHORT_BATCH = (
    "The function of map fails for a short batch; write it for any count of rows, put it before "
    "batch, or drop the remainder in batch."
)


def _per_channel(values: Any) -> Any:
    is_one = isinstance(values, numbers.Real) or getattr(values, "ndim", 1) == 0
    return [values] if is_one else values


class Dataset:
    """A sequence of samples. It is immutable, and each step gives a new one.

    The random steps take their numbers from the loader's seed, and differ in each epoch and each
    repetition. The steps for images change a sample's first leaf, which has the shape
    (channels, height, width) or (height, width).
    """

    def __init__(self, native: _core.Dataset, structure: Structure) -> None:
        self._native = native
        self._structure = structure
        self._is_batched = False

    def _then(self, native: _core.Dataset) -> "Dataset":
        result = Dataset(native, self._structure)
        result._is_batched = self._is_batched
        return result

    def __len__(self) -> int:
        """How many samples or batches there are, damaged ones included."""
        size = self._native.size()
        if size is None:
            raise located(errors.TypeError, "this data has no end; give repeat a count")
        return size

    def __iter__(self) -> Iterator[Tree]:
        raise located(errors.TypeError, "a Dataset has no position; read it with aj.data.Loader")

    @property
    def classes(self) -> list[str]:
        """The name of each label of `from_images`."""
        return self._native.classes()

    def shuffle(self) -> "Dataset":
        """Shuffles the whole data set. The permutation is computed as needed, not stored."""
        return self._then(self._native.shuffle())

    def shard(self, index: int, count: int) -> "Dataset":
        """Every `count`th sample, starting at `index`."""
        return self._then(self._native.shard(index, count))

    def repeat(self, count: int | None = None) -> "Dataset":
        """Repeats the data set `count` times, or for ever."""
        return self._then(self._native.repeat(count))

    def batch(self, size: int, drop_remainder: bool = False) -> "Dataset":
        """Stacks samples along a new first axis."""
        result = self._then(self._native.batch(size, int(bool(drop_remainder))))
        result._is_batched = True
        return result

    def _map(self, f: Function, is_random: bool) -> "Dataset":
        require_callable(f, "map")
        results = Results()
        has_traced = False

        def flat(leaves: list[Array], *key: Array) -> list[Array]:
            nonlocal has_traced
            try:
                mapped = results.record(f(*key, self._structure.unflatten(leaves)))
            except Exception as error:
                if has_traced:
                    error.add_note(_SHORT_BATCH)
                raise
            has_traced = True
            return mapped

        result = self._then(self._native.map(flat, is_random))
        result._structure = results.structure
        return result

    def map(self, f: Function) -> "Dataset":
        """`f(sample)` for each. It is traced and compiled now, and may have no effects.

        After `batch` it is given only real rows, and so is traced again if a batch can be short.
        """
        return self._map(f, False)

    def random_map(self, f: Function) -> "Dataset":
        """`f(key, sample)` for each, with a new key for `aj.random` each time."""
        return self._map(f, True)

    def resize(self, height: int, width: int | None = None) -> "Dataset":
        """Bilinear and antialiased. One size is that of the shorter side, and keeps proportions."""
        if width is None:
            return self._then(self._native.resize_shorter(height))
        return self._then(self._native.resize(height, width))

    def centre_crop(self, height: int, width: int) -> "Dataset":
        """The middle of the image."""
        return self._then(self._native.centre_crop(height, width))

    def random_crop(self, height: int, width: int, padding: int = 0) -> "Dataset":
        """A part of the image, which is first given `padding` zeros on each side."""
        return self._then(self._native.random_crop(height, width, padding))

    def random_resized_crop(
        self,
        height: int,
        width: int,
        scale: tuple[float, float] = defaults.resized_crop.scale,
        ratio: tuple[float, float] = defaults.resized_crop.ratio,
    ) -> "Dataset":
        """A random crop, resized. `scale` bounds its share of the area, and `ratio` its aspect."""
        return self._then(self._native.random_resized_crop(height, width, (scale, ratio)))

    def random_flip(self) -> "Dataset":
        """Swaps left and right, half of the time."""
        return self._then(self._native.random_flip())

    def normalise(self, mean: ArrayLike, deviation: ArrayLike) -> "Dataset":
        """(x - mean) / deviation in float32, with one number for each channel or one for all.

        A uint8 image is first scaled to lie from 0 to 1.
        """
        return self._then(self._native.normalise(_per_channel(mean), _per_channel(deviation)))


def from_arrays(arrays: Tree) -> Dataset:
    """The rows of a tree of arrays, which are copied unless they are Adjoin's own."""
    leaves, structure = flatten_arrays(arrays)
    return Dataset(_core.Dataset.from_arrays(leaves), structure)


def from_idx(files: Tree) -> Dataset:
    """The rows of a tree of IDX files, the format of MNIST, plain or gzipped."""
    paths, structure = _core.flatten(files)
    return Dataset(_core.Dataset.from_idx(paths), structure)


def from_npy(files: Tree) -> Dataset:
    """The rows of a tree of .npy files, read as they are needed."""
    paths, structure = _core.flatten(files)
    return Dataset(_core.Dataset.from_npy(paths), structure)


def _columns(chosen: Any, dtype: Any) -> tuple[Sequence[str], Any, bool]:
    if chosen is None:
        return [], dtype, False
    if not isinstance(chosen, list | range):
        return [str(chosen)], dtype, True
    if not chosen:
        raise located(errors.ValueError, "a list of columns is empty; name at least one")
    return list(map(str, chosen)), dtype, False


def from_csv(
    file: PathLike,
    columns: Tree = None,
    dtype: Tree = float32,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_lines: int = defaults.csv.skip_lines,
    missing: float | None = None,
    skip_damaged: bool = False,
    encoding: str = defaults.csv.encoding,
) -> Dataset:
    """The rows of a CSV file of numbers.

    In `columns`, a name gives a scalar, a list of names a vector, and None a vector of them all. A
    tuple or dict of those gives samples of that form, and `dtype` can then have it too. Without a
    header, the columns are numbered from 0. `missing` is the value of a cell that is empty or "NA".
    An option left as None is inferred from the file. If the file is ambiguous, that is an error.
    Excel's plain CSV needs an `encoding`, such as "windows-1252", if a chosen name is not ASCII.
    """
    chosen, structure = _core.flatten(columns, lambda x: x is None or isinstance(x, list))
    if isinstance(dtype, tuple | dict):
        dtypes = subtrees(structure, dtype, "columns and dtype")
    else:
        dtypes = [dtype] * len(chosen)
    arrays = list(map(_columns, chosen, dtypes))
    options = (arrays, header, delimiter, decimal, skip_lines, missing, skip_damaged, encoding)
    return Dataset(_core.Dataset.from_csv(file, options), structure)


def from_images(
    folder: PathLike, *, channels: int = defaults.images.channels, skip_damaged: bool = False
) -> Dataset:
    """(image, label) for each JPEG and PNG file below a folder.

    An image is uint8 of (channels, height, width), with 3 channels for RGB or 1 for grey. Each
    subfolder is a class, in the order of their names. Pictures of other formats are an error, or
    with `skip_damaged` are counted as skipped.
    """
    native = _core.Dataset.from_images(folder, (channels, skip_damaged))
    return Dataset(native, _core.flatten((0, 0))[1])


class Batch(NamedTuple):
    """What `Loader.next` gives.

    `found` is false once the epoch has ended, and `data` is then zeros. A batch that has too few
    samples is padded with copies of them, and `rows` says how many it had.
    """

    data: Tree
    found: Array
    rows: Array


class Loader:
    """A position in a data set, and the threads that work ahead of it.

    What it gives depends on the seed and the position alone. `threads` is by default one for each
    core, up to 8; with 0, `next` does the work. At most `prefetch` batches are ready or being made,
    by default two for each thread, as far as 2 GiB allows. With the `device` "cuda", the threads
    also copy each batch to the GPU.
    """

    def __init__(
        self,
        dataset: Dataset,
        seed: int = defaults.loader.seed,
        *,
        threads: int | None = None,
        prefetch: int | None = None,
        device: str = defaults.loader.device,
    ) -> None:
        if not isinstance(dataset, Dataset):
            message = f"a Loader takes a Dataset, not {type(dataset).__name__}; use from_arrays"
            raise located(errors.TypeError, message)
        self._dataset = dataset
        self._native = _core.Loader(dataset._native, (seed, threads, prefetch, device_name(device)))

    def next(self) -> Batch:
        """The next batch, each time the program gets here, in compiled code too.

        A derivative or a checkpoint never repeats it.
        """
        leaves, found, rows = self._native.next()
        return Batch(self._dataset._structure.unflatten(leaves), found, rows)

    def __iter__(self) -> Iterator[Tree]:
        """The rest of this epoch's batches, without their padding. The next epoch then starts."""
        while True:
            leaves, found, rows = self._native.next()
            if not found:
                break
            if self._dataset._is_batched and rows.item() < leaves[0].shape[0]:
                leaves = [leaf[: rows.item()] for leaf in leaves]
            yield self._dataset._structure.unflatten(leaves)
        self.start_epoch(self.epoch + 1)

    @property
    def epoch(self) -> int:
        """The epoch that it is in, counted from 0."""
        return self._native.epoch()

    def start_epoch(self, epoch: int) -> None:
        """Goes to the start of that epoch."""
        self._native.start_epoch(epoch)

    @property
    def skipped(self) -> int:
        """How many damaged samples have been passed over."""
        return self._native.skipped()

    def position(self) -> Array:
        """A small array to save with the weights. Later releases can restore it."""
        return self._native.position()

    def restore(self, position: ArrayLike) -> None:
        """Goes to a position, which must be for the same seed, and data in the same order."""
        self._native.restore(position)
