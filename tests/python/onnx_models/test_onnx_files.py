"""Each kind of bad model gets an error of its own."""

import contextlib
import re

import numpy as np
import pytest

import adjoin as aj
from support.checks import fails
from support.onnx_text import CLASSIFIER, as_bytes, floats, load, with_header


def graph(nodes, weights=""):
    return f"g (float[2] x) => (float[2] y) {weights and f'<{weights}>'} {{ {nodes} }}"


def external(folder, entries):
    path = folder / "model.onnxtxt"
    path.write_text(with_header(graph("y = Add(x, w)", f"float[2] w = [{entries}]")))
    return path


def test_one_message_lists_every_unsupported_op():
    nodes = """[first] a = Frobnicate(x) [second] b = Frobnicate(a) c = local.Fused(b)
        y = If(c) <then_branch = t () => (float[2] d) { [inner] d = ImageDecoder(c) },
                   else_branch = e () => (float[2] f) { f = Neg(c) }>"""
    listed = (
        "Frobnicate (nodes 'first', 'second'), ImageDecoder (node 'inner'), local.Fused (node 3)"
    )
    with pytest.raises(aj.ValueError, match=re.escape(listed)):
        load(graph(nodes))


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (graph("a = Add(x, y) y = Neg(a)"), aj.ValueError, "has a cycle: (Add|Neg) node"),
        (graph("y = Add(x, ghost)"), aj.ValueError, "Add node 1 uses the tensor 'ghost'"),
        (graph("a = Neg(x)"), aj.ValueError, "the list of outputs uses the tensor 'y'"),
        (graph("y = Neg(x) y = Abs(x)"), aj.ValueError, "'y', which is already defined"),
        (graph("y = Add(x)"), aj.ValueError, "Add node 1 does not fit opset 21: .*input size 1"),
        (graph("y = Softmax<axis = 1.0>(x)"), aj.ValueError, "Mismatched attribute type"),
        (graph("y = Add(x, w)", "int64 w = {1}"), aj.TypeError, r"ill-typed: \(op_type:Add"),
        (graph("y = Cast<to = 7>(x)"), aj.TypeError, "ill-typed"),
        (
            graph("y = Add(x, w)", "float[2] w = {1}"),
            aj.ShapeError,
            "takes 8 bytes, but its data has 4",
        ),
        (
            graph("y = Add(x, w)", "float[4611686018427387904, 4] w = {1}"),
            aj.ShapeError,
            "its data has 4",
        ),
        ("g (string x) => (string y) { y = Identity(x) }", aj.TypeError, r"'x' .* \(string\)"),
        ("g (seq(float) x) => (int64 y) { y = SequenceLength(x) }", aj.TypeError, "as a tensor"),
        (
            graph("y = local.F(x)")
            + '<domain: "local", opset_import: ["local": 1]> F (a) => (b) { b = local.F(a) }',
            aj.ValueError,
            "function F is in a cycle",
        ),
        ("g (float x", aj.ValueError, "not in ONNX's text format"),
    ],
)
def test_a_malformed_graph_is_refused(text, kind, message):
    with pytest.raises(kind, match=message):
        load(text)


def test_opsets_out_of_range_are_refused():
    with pytest.raises(aj.ValueError, match="uses opset 99; export it with one from 11 to"):
        load(graph("y = Neg(x)"), 99)
    with pytest.raises(aj.ValueError, match="not supported: Add of opset 6"):
        load(graph("y = Add(x, x)"), 6)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"PK\x03\x04", "a zip archive"),
        (b"hello", "not a whole ONNX model"),
    ],
)
def test_other_files_are_named(tmp_path, contents, message):
    (tmp_path / "model.onnx").write_bytes(contents)
    for source in (contents, tmp_path / "model.onnx"):
        with fails(aj.ValueError, message):
            aj.onnx.load(source)


def test_a_path_that_cannot_be_used_is_a_file_error(tmp_path):
    model = load(graph("y = Neg(x)"))
    with fails(aj.FileError, "absent.onnx"):
        aj.onnx.load(tmp_path / "absent.onnx")
    with fails(aj.FileError, "absent"):
        aj.onnx.save(model, tmp_path / "absent/model.onnx")


def test_no_truncated_file_is_taken_for_a_model():
    whole = as_bytes(load(CLASSIFIER))
    # What follows is the second opset, which nothing in this model uses.
    for length in range(1, whole.rindex(b"local") - 4):
        with pytest.raises(aj.ValueError, match="truncated"):
            aj.onnx.load(whole[:length])


def test_a_damaged_byte_gives_an_error_or_a_model():
    whole, generator = as_bytes(load(CLASSIFIER)), np.random.default_rng(0)
    survivors = 0
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[generator.integers(len(whole))] = generator.integers(256)
        with contextlib.suppress(aj.ValueError, aj.TypeError, aj.ShapeError, aj.IndexError):
            model = aj.onnx.load(damaged)
            aj.jit(model.apply).ir({}, {"images": floats(1, 3, 8, 8)})
            survivors += 1
    assert 0 < survivors < 400


def test_external_data_must_be_there_and_whole(tmp_path):
    with fails(aj.FileError, "w.bin', which is missing"):
        aj.onnx.load(external(tmp_path, '"location": "w.bin"'))
    (tmp_path / "w.bin").write_bytes(bytes(12))
    with fails(aj.ValueError, "needs 8 bytes from position 8 .* has only 12"):
        aj.onnx.load(external(tmp_path, '"location": "w.bin", "offset": "8"'))
    with fails(aj.ShapeError, "takes 8 bytes, but its data has 4"):
        aj.onnx.load(external(tmp_path, '"location": "w.bin", "length": "4"'))
    with fails(aj.ValueError, "'-1' as the offset"):
        aj.onnx.load(external(tmp_path, '"location": "w.bin", "offset": "-1"'))


def test_external_data_must_lie_in_the_models_folder(tmp_path):
    inside, other = tmp_path / "model", tmp_path / "model-other"
    inside.mkdir()
    other.mkdir()
    (other / "w.bin").write_bytes(bytes(8))
    (inside / "link.bin").symlink_to(other / "w.bin")
    for location in ("../model-other/w.bin", other / "w.bin", "link.bin"):
        with fails(aj.ValueError, "lies outside the model's folder"):
            aj.onnx.load(external(inside, f'"location": "{location}"'))
    # As in a model hub's cache, both files may be links into one other folder.
    (inside / "linked.onnxtxt").symlink_to(external(other, '"location": "link.bin"'))
    assert aj.onnx.load(inside / "linked.onnxtxt").parameters["w"].tolist() == [0, 0]
