"""Runs the conformance tests that ship in the `onnx` package, and sums up the outcomes.

    ./dev peers python tests/python/onnx_models/onnx_node_tests.py [--gradients] [PATTERN]

It exits with 1 unless every test is passed or refused, and at least 90% of those with Adjoin's
element types are passed.
"""

import argparse
import collections
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

import adjoin as aj
from adjoin.onnx import backend

DATA = Path(onnx.__file__).parent / "backend/test/data/node"
OUR_TYPES = {
    getattr(TensorProto, name)
    for name in [
        "BOOL",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
        "FLOAT16",
        "BFLOAT16",
    ]
} | {TensorProto.FLOAT, TensorProto.DOUBLE}


def has_our_types(model):
    declared = [*model.graph.input, *model.graph.output]
    return all(value.type.tensor_type.elem_type in OUR_TYPES for value in declared)


def arrays_in(folder, kind):
    paths = sorted(folder.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def records_random_draws(name):
    """These hold the numbers of NumPy's generator, which ONNX does not prescribe."""
    return "bernoulli" in name or ("training_dropout" in name and "zero_ratio" not in name)


def is_mistaken(name):
    """These expected int8 to wrap round where it must saturate, until ONNX 1.22 corrected them."""
    release = tuple(map(int, onnx.__version__.split(".")[:2]))
    return release < (1, 22) and name.startswith("test_qlinearmatmul") and "_int8" in name


def compare(name, actual, expected):
    """With the tolerances of ONNX's own runner."""
    for given, wanted in zip(actual, expected, strict=True):
        got = np.asarray(given)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), f"{got.dtype}{got.shape}"
        if records_random_draws(name):
            continue
        if wanted.dtype.kind in "biu":
            np.testing.assert_array_equal(got, wanted)
        else:
            relative = 2**-6 if wanted.dtype.name == "bfloat16" else 1e-3
            # Where the inverse transform is 0, the test's own rounding has left 1.9e-7.
            absolute = 2e-7 if "dft_inverse" in name else 1e-7
            np.testing.assert_allclose(got.astype(float), wanted.astype(float), relative, absolute)


def check_values(folder, proto):
    """Both through the backend, which compiles, and one node at a time."""
    if is_mistaken(folder.name):
        return "mistaken"
    prepared = backend.prepare(proto)
    names = [info.name for info in prepared.model.inputs]
    for data in folder.glob("test_data_set_*"):
        inputs, expected = arrays_in(data, "input"), arrays_in(data, "output")
        compare(folder.name, prepared.run(inputs), expected)
        results = prepared.model.apply({}, dict(zip(names, inputs, strict=True)))
        compare(folder.name, results.values(), expected)
    return "random" if records_random_draws(folder.name) else "passed"


def check_gradients(folder, proto):
    """In f64, a little way from the test's inputs, which often lie on kinks."""
    model = aj.onnx.load(proto.SerializeToString(), double_precision=True)
    generator = np.random.default_rng(0)
    fixed, varied = {}, {}
    for info, array in zip(
        model.inputs, arrays_in(folder / "test_data_set_0", "input"), strict=True
    ):
        fixed[info.name] = array.astype(info.dtype)
        is_setting = info.name in ("scales", "roi", "start", "limit", "delta", "depth", "ratio")
        if info.dtype == np.float64 and array.size and not is_setting:
            varied[info.name] = array + generator.uniform(1e-3, 2e-3, array.shape)
    outputs = [info.name for info in model.outputs if info.dtype == np.float64]
    is_random = any(word in folder.name for word in ("bernoulli", "training_dropout"))
    has_halves = any(info.dtype.itemsize == 2 for info in model.inputs)
    if not varied or not outputs or is_random or has_halves:
        return "no derivative"

    def function(arguments):
        return model.apply({}, fixed | arguments, outputs)

    if not all(np.isfinite(result).all() for result in function(varied).values()):
        return "not finite"
    try:
        aj.debug.check_grads(aj.jit(function), (varied,), eps=1e-7, rtol=1e-4)
    except aj.ValueError as error:
        raise AssertionError(error) from None
    return "passed"


def outcome_of(folder, proto, check):
    try:
        return check(folder, proto), ""
    except AssertionError as error:
        return "WRONG", str(error)
    except aj.InternalError as error:
        return "FAULT", str(error)
    except aj.Error as error:
        return "refused", str(error)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="*", help="such as 'resize_*'")
    parser.add_argument("--gradients", action="store_true", help="check derivatives instead")
    options = parser.parse_args()
    counts = {True: collections.Counter(), False: collections.Counter()}
    for folder in sorted(DATA.glob(f"test_{options.pattern}")):
        proto = onnx.load(folder / "model.onnx")
        is_ours = has_our_types(proto)
        check = check_gradients if options.gradients else check_values
        outcome, message = outcome_of(folder, proto, check)
        counts[is_ours][outcome] += 1
        if message and (is_ours or outcome != "refused"):
            print(f"{folder.name}: {outcome}: {' '.join(message.split())[:250]}", flush=True)
    for is_ours, title in ((True, "With Adjoin's types"), (False, "With other types")):
        print(f"{title}: {counts[is_ours].total()} tests, {dict(counts[is_ours])}")
    ours, everything = counts[True], counts[True] + counts[False]
    is_enough = options.gradients or ours["passed"] >= 0.9 * ours.total()
    return 0 if ours and is_enough and not everything["WRONG"] and not everything["FAULT"] else 1


if __name__ == "__main__":
    sys.exit(main())
