"""What gives JAX its best speed on a CPU."""

from importlib import import_module
from typing import Any

# These compile whole loops, drop needless copies, use the widest vectors, and turn off a library
# of fusions. Each helps some programs and hurts others, so a case is timed with and without them.
TUNED_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000",
    "--xla_cpu_copy_insertion_use_region_analysis=true",
    "--xla_cpu_prefer_vector_width=512",
    "--xla_cpu_experimental_ynn_fusion_type=",
)
XLA_FLAGS = {"default flags": "", "tuned flags": " ".join(TUNED_FLAGS)}


def synchronous_jax(has_f64: bool = True) -> Any:
    """Imports JAX, and has it compute on the calling thread, which saves a hand-over for each call.

    It must be called before JAX makes its first array.
    """
    jax = import_module("jax")
    jax.config.update("jax_enable_x64", has_f64)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return jax
