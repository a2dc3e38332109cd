"""What the builders share."""

from collections.abc import Callable
from typing import Any

Program = tuple[Callable[..., Any], tuple[Any, ...]]


def use_f64() -> None:
    import jax

    jax.config.update("jax_enable_x64", True)
