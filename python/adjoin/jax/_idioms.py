"""Rewrites what JAX's transforms leave behind into what a person would have written."""

from collections import Counter
from typing import Any

from jax.extend.core import Var


def _with_factors_swapped(product: Any, transpose: Any) -> tuple[Any, Any] | None:
    """Both equations anew, if the transpose brings the second factor's axes to the front."""
    summed, batch = product.params["dimension_numbers"]
    aval, order = product.outvars[0].aval, transpose.params["permutation"]
    start = len(batch[0])
    middle = product.invars[0].aval.ndim - len(summed[0])
    if not start < middle < aval.ndim or order.index(start) < order.index(middle):
        return None
    axes = [*range(start), *range(middle, aval.ndim), *range(start, middle)]
    result = Var(type(aval)([aval.shape[axis] for axis in axes], aval.dtype))
    numbers = {"dimension_numbers": (summed[::-1], batch[::-1])}
    return (
        product.replace(
            invars=product.invars[::-1], outvars=[result], params=product.params | numbers
        ),
        transpose.replace(invars=[result], params={"permutation": tuple(map(axes.index, order))}),
    )


def equations_of(jaxpr: Any) -> list[Any]:
    """The gradient of a layer's weights, and a layer under `vmap`, end in a needless transpose."""
    equations = list(jaxpr.eqns)
    products = {
        id(e.outvars[0]): k for k, e in enumerate(equations) if e.primitive.name == "dot_general"
    }
    if not products:
        return equations
    uses = Counter(map(id, [*jaxpr.outvars, *(atom for e in equations for atom in e.invars)]))
    for k, equation in enumerate(equations):
        if equation.primitive.name != "transpose":
            continue
        source = id(equation.invars[0])
        if source in products and uses[source] == 1:
            place = products[source]
            if swapped := _with_factors_swapped(equations[place], equation):
                equations[place], equations[k] = swapped
    return equations
