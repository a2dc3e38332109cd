"""The error for what cannot be translated."""

import contextlib
from collections.abc import Iterator, Mapping

import jax

from adjoin._base.errors import Error

#: The releases that the tests run on.
TESTED_VERSIONS = ("0.11.1", "0.12.2")


class UnsupportedError(Error, NotImplementedError):
    """A JAX program that has something with no translation."""

    __module__ = "adjoin.jax"

    #: For each such thing, the user's first line that has it.
    lacking: Mapping[str, str] = {}


class Lack(Exception):
    """What a rule raises for a case that it cannot translate, such as "sort of float8"."""


def unsupported(lacking: Mapping[str, str]) -> UnsupportedError:
    lines = [f"  {line}: {what}" if line else f"  {what}" for what, line in lacking.items()]
    heading = "Adjoin cannot translate these parts of a JAX program; leave it to jax.jit"
    error = UnsupportedError("\n".join([heading, *lines]))
    error.lacking = lacking
    return error


def version_warning() -> str | None:
    if jax.__version__ in TESTED_VERSIONS:
        return None
    tested = " and ".join(TESTED_VERSIONS)
    return f"This is JAX {jax.__version__}. Adjoin has been tested with {tested}."


@contextlib.contextmanager
def naming_version() -> Iterator[None]:
    """Any failure says so if this release of JAX is one that we have not tested."""
    try:
        yield
    except Exception as error:
        warning = version_warning()
        if warning and warning not in getattr(error, "__notes__", ()):
            error.add_note(warning)
        raise
