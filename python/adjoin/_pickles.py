"""The module names that stored pickles hold.

A pickle names a class or function by the module that defined it, as in `adjoin._dtypes.to_dtype`.
That name is part of the file, so a module that moves gets a row here.
"""

import importlib
import sys

_MOVED = {
    "_arrays": (
        "conversion", "creation", "data_types", "elementwise", "indexing", "layers", "manipulation",
        "methods", "numerical", "products", "reductions", "sorting",
    ),
    "_base": ("dtypes",),
    "_transforms": (
        "compiled", "control", "custom", "definitions", "derivatives", "implicit", "jit", "vmap",
    ),
    "_trees": ("nodes",),
}  # fmt: skip


def register_stored_names() -> None:
    """Lets `pickle` find `adjoin._base.dtypes` under the name `adjoin._dtypes`, and so on."""
    for package, names in _MOVED.items():
        for name in names:
            sys.modules[f"adjoin._{name}"] = importlib.import_module(f"adjoin.{package}.{name}")
