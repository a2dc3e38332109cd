"""A compiler for differentiable array programs.

    import adjoin as aj

    slope = aj.jit(aj.grad(lambda x: aj.sum(aj.tanh(x) ** 2)))

The array functions follow the Python array API standard, and the transforms follow JAX.
"""

import importlib as _importlib
import math as _math
from typing import TYPE_CHECKING

from adjoin import _core, _pickles
from adjoin import _hooks as _hooks  # Eagerly, so that C++ never has to run an import.
from adjoin import data as data
from adjoin import debug as debug
from adjoin import distributed as distributed
from adjoin import fft as fft
from adjoin import integrate as integrate
from adjoin import linalg as linalg
from adjoin import nn as nn
from adjoin import optim as optim
from adjoin import random as random
from adjoin import sparse as sparse
from adjoin import special as special
from adjoin import tree as tree
from adjoin._arrays import data_types as _data_types
from adjoin._arrays import methods as _methods
from adjoin._arrays.arithmetic import *
from adjoin._arrays.complex_numbers import *
from adjoin._arrays.conversion import *
from adjoin._arrays.creation import *
from adjoin._arrays.data_types import *
from adjoin._arrays.editing import *
from adjoin._arrays.elementwise import *
from adjoin._arrays.indexing import *
from adjoin._arrays.layout import *
from adjoin._arrays.manipulation import *
from adjoin._arrays.missing import *
from adjoin._arrays.numerical import *
from adjoin._arrays.objects import *
from adjoin._arrays.polynomials import *
from adjoin._arrays.positions import *
from adjoin._arrays.products import *
from adjoin._arrays.reductions import *
from adjoin._arrays.samples import *
from adjoin._arrays.sets import *
from adjoin._arrays.sorting import *
from adjoin._arrays.summaries import *
from adjoin._base.dtypes import *
from adjoin._base.errors import *
from adjoin._core import Array as Array
from adjoin._files import *
from adjoin._profile import *
from adjoin._transforms.compiled import *
from adjoin._transforms.control import *
from adjoin._transforms.custom import *
from adjoin._transforms.definitions import *
from adjoin._transforms.derivatives import *
from adjoin._transforms.implicit import *
from adjoin._transforms.jit import *
from adjoin._transforms.vectorize import *
from adjoin._transforms.vmap import *
from adjoin._trees import structure as _structure
from adjoin._trees.nodes import partial as partial
from adjoin.special import i0 as i0

__version__ = _core.version
__array_api_version__ = _methods.API_VERSIONS[-1]
__array_namespace_info__ = _data_types.namespace_info

e = _math.e
inf = _math.inf
nan = _math.nan
pi = _math.pi
newaxis = None
ndarray = Array

_methods.complete_array_class()
_structure.complete_structure_class()
_pickles.register_stored_names()

if TYPE_CHECKING:
    from adjoin import onnx as onnx
else:
    # A star import must not hide the built-in exceptions from `except`, nor `complex`.
    _hidden = {"IndexError", "MemoryError", "TypeError", "ValueError", "TYPE_CHECKING", "complex"}
    __all__ = [name for name in dir() if not name.startswith("_") and name not in _hidden]

    def __getattr__(name: str) -> object:
        if name == "onnx":
            # On first use, since it loads libonnx and protobuf.
            return _importlib.import_module("adjoin.onnx")
        if name in ("numpy", "lax", "scipy", "tree_util"):
            place = "adjoin.tree" if name == "tree_util" else "adjoin itself"
            raise AttributeError(f"adjoin has no {name}; what it has of that module is in {place}")
        raise AttributeError(f"module 'adjoin' has no attribute {name!r}")


del TYPE_CHECKING
