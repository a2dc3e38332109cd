import subprocess
import sys

import numpy as np
import pytest

import adjoin as aj
from support.checks import Counted, assert_close, fails
from support.onnx_text import CLASSIFIER, as_bytes, floats, load, weight

IMAGES = {"images": floats(2, 3, 8, 8)}
# The shape arithmetic that exporters write for x.reshape(batch, length, 2, -1).
HEADS = """
heads (float[batch, length, 6] x, float[batch, length] mask) => (float[batch, length, 2, 3] y)
<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[2] rest = {2, -1},
 int64[2] last = {2, 3}>
{
  shape = Shape(x)
  b = Gather(shape, zero)
  n = Gather(shape, one)
  bs = Unsqueeze(b, first)
  ns = Unsqueeze(n, first)
  target = Concat<axis = 0>(bs, ns, rest)
  parts = Reshape(x, target)
  wide = Unsqueeze(mask, last)
  y = Mul(parts, wide)
}"""
SUM_ALONG = (
    "g (float[a, b] x, int64[1] axes) => (float[?] y) { y = ReduceSum<keepdims = 0>(x, axes) }"
)
# Doubles x until it reaches the limit, and collects the squares on the way.
DOUBLING = """
g (float x, float limit) => (float last, float[?] squares) <bool start = {1}> {
  last, squares = Loop("", start, x) <body = step (int64 i, bool go, float a)
      => (bool on, float b, float square) {
    b = Add(a, a)
    on = Less(b, limit)
    square = Mul(a, a)
  }>
}"""


@pytest.fixture
def classifier():
    return load(CLASSIFIER)


def test_describes_its_inputs_and_outputs(classifier):
    assert classifier.inputs == (("images", np.float32, ("batch", 3, 8, 8)),)
    assert classifier.outputs == (("logits", np.float32, ("batch", 4)),)
    assert classifier.intermediates[:3] == ("convolved", "mean", "normal")


def test_keeps_parameters_apart_from_state(classifier):
    trained = {"conv.weight", "norm.scale", "norm.bias", "fc.weight", "fc.bias"}
    assert set(classifier.parameters) == trained
    assert set(classifier.state) == {"norm.mean", "norm.variance", "gain", "axes"}


def test_gives_intermediate_tensors_and_their_gradients(classifier, run):
    head, body = aj.onnx.split(classifier.parameters, "fc.*")
    assert list(head) == ["fc.bias", "fc.weight"] and len(body) == 3

    def total(weights):
        results = classifier.apply(weights, IMAGES, ["logits", "features"])
        return aj.sum(results["logits"]), results["features"]

    gradient, features = run(aj.grad(total, has_aux=True), head)
    expected = {
        "fc.bias": [4] * 4,
        "fc.weight": np.tile(2 * np.sum(np.asarray(features), 0), (4, 1)),
    }
    assert_close(gradient, expected, 1e-6)


def test_every_transform_accepts_apply():
    cube = load("g (double x) => (double y) { a = Mul(x, x) y = Mul(a, x) }")

    def f(x):
        return cube.apply({}, {"x": x})["y"]

    assert aj.jit(aj.hessian(f))(2.0) == 12
    assert aj.jvp(f, (2.0,), (1.0,)) == (8, 12)
    assert aj.grad(aj.checkpoint(f))(2.0) == 12
    assert aj.vmap(aj.grad(f))(np.array([1.0, 2.0])).tolist() == [3, 12]
    assert aj.fori_loop(0, 2, lambda i, x: f(x), 2.0) == 512
    assert aj.grad(lambda x: cube.run({"x": x})["y"])(2.0) == 12


def test_a_new_length_is_not_traced_again():
    model = load(HEADS)
    total = Counted(lambda inputs: aj.sum(model.apply({}, inputs)["y"]))
    gradient = aj.jit(aj.grad(total), dynamic_axes=model.dynamic_axes(0))
    for batch, length in ((2, 5), (1, 1), (3, 7)):
        x, mask = floats(batch, length, 6), floats(batch, length)
        assert_close(gradient({"x": x, "mask": mask})["mask"], x.sum(2), 1e-6)
    assert total.calls == 1


def test_run_compiles_once_for_all_sizes(capfd):
    model = load(HEADS)
    with aj.debug.log_compiles():
        for batch, length in ((2, 5), (1, 1), (3, 7)):
            x, mask = floats(batch, length, 6), floats(batch, length)
            expected = (x * mask[..., None]).reshape(batch, length, 2, 3)
            assert_close(model.run({"x": x, "mask": mask})["y"], expected)
    # The arithmetic on shapes is eager work, which is compiled once it has recurred.
    log = capfd.readouterr().err.splitlines()
    assert len([line for line in log if "outside jit" not in line]) == 1


def test_shape_arithmetic_leaves_no_array_of_sizes():
    model = load(HEADS)
    compiled = aj.jit(lambda inputs: model.apply({}, inputs), dynamic_axes=model.dynamic_axes(0))
    text = compiled.optimised_ir({"x": floats(2, 5, 6), "mask": floats(2, 5)})
    assert "i64[" not in text and "require" not in text and ", 2, 3]" in text


def test_specialises_on_an_input_that_decides_an_axis():
    model, x = load(SUM_ALONG), floats(2, 3)
    for axis in (0, 1, 0):
        assert_close(model.run({"x": x, "axes": np.array([axis])})["y"], x.sum(axis), 1e-6)
    assert aj.jit(lambda x: model.apply({}, {"x": x, "axes": [1]}))(x)["y"].shape == (2,)
    with pytest.raises(aj.TraceError, match=r"ReduceSum node 1 .* capture 'axes' as a constant"):
        aj.jit(model.apply)({}, {"x": x, "axes": np.array([0])})


def test_run_does_not_compile_data_in(tmp_path, monkeypatch):
    monkeypatch.setenv("ADJOIN_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("ADJOIN_VERIFY", raising=False)
    model = load("g (float[2] x) => (float[?, ?] y) { axis = ArgMax(x) y = Unsqueeze(x, axis) }")
    assert model.run({"x": np.float32([2, 1])})["y"].shape == (1, 2)
    assert model.run({"x": np.float32([1, 2])})["y"].shape == (2, 1)
    assert list(tmp_path.iterdir()) == []


def test_run_broadcasts_a_dynamic_size_of_one():
    model = load("g (float[a] x, float[b] y) => (float[?] z) { z = Add(x, y) }")
    x = floats(3)
    assert_close(model.run({"x": x, "y": x})["z"], 2 * x)
    assert_close(model.run({"x": x, "y": x[:1]})["z"], x + x[0])
    with pytest.raises(aj.ShapeError, match=r"Add node 1 .* \[3\] and \[2\] do not broadcast"):
        model.run({"x": x, "y": x[:2]})


def test_if_takes_one_branch(run):
    model = load("""g (float[2] x, bool wild) => (float y) <int64 far = {7}> {
      y = If(wild) <then_branch = yes () => (float a) { a = Gather(x, far) },
                    else_branch = no () => (float b) { b = ReduceProd<keepdims = 0>(x) }>
    }""")
    slope = aj.grad(lambda x, wild: model.apply({}, {"x": x, "wild": wild})["y"])
    assert run(slope, np.float32([2, 3]), np.False_).tolist() == [3, 2]
    with pytest.raises(aj.IndexError, match=r"Gather node 1 .* 7 is out of range"):
        model.run({"x": np.float32([2, 3]), "wild": True})


def test_a_loop_runs_until_its_condition_fails(run):
    model = load(DOUBLING)

    def f(x):
        return model.apply({}, {"x": x, "limit": 10})

    assert_close(run(f, 1.5), {"last": 12, "squares": [2.25, 9, 36]})
    assert run(aj.grad(lambda x: aj.sum(f(x)["squares"])), 1.5) == 2 * 1.5 * (1 + 4 + 16)


def test_a_loop_can_collect_slices_of_one_row(run):
    model = load("""g (float[3] x) => (float[3, 1] y)
    <int64 n = {3}, int64[1] zero = {0}, int64[1] one = {1}> {
      y = Loop(n, "") <body = step (int64 i, bool go) => (bool on, float[1] row) {
        on = Identity(go)
        start = Unsqueeze(i, zero)
        stop = Add(start, one)
        row = Slice(x, start, stop)
      }>
    }""")
    assert run(model.apply, {}, {"x": np.float32([4, 5, 6])})["y"].tolist() == [[4], [5], [6]]


@pytest.mark.parametrize("opset", [7, 9, 10])
def test_old_dropout_is_the_identity(run, opset):
    mask = "bool" if opset == 10 else "float"
    graph = f"g (float[3] x) => (float[3] y, {mask}[3] m) {{ y, m = Dropout<ratio = 0.5>(x) }}"
    results = run(load(graph, opset).apply, {}, {"x": floats(3)})
    assert_close(results, {"y": floats(3), "m": [1] * 3})
    assert results["m"].dtype == (aj.bool if opset == 10 else aj.float32)


@pytest.mark.parametrize("zero", [np.uint8(3), np.uint8([3])])
@pytest.mark.parametrize("shapes", [((4,), (4, 2)), ((2, 4), (4,)), ((4,), (4,))])
def test_integer_products_of_vectors(shapes, zero):
    a, b = (np.arange(3, 3 + np.prod(shape), dtype="u1").reshape(shape) for shape in shapes)
    model = load("""g (uint8[] a, uint8[] b, uint8[] z, float[] s) => (int32[] y, uint8[] q) {
      y = MatMulInteger(a, b, z, z) q = QLinearMatMul(a, s, z, b, s, z, s, z) }""")
    results = model.run({"a": a, "b": b, "z": zero, "s": np.ones(zero.shape, "f4")})
    assert_close(results, {"y": (a - 3) @ (b - 3), "q": (a - 3) @ (b - 3) + 3})


def test_another_domain_is_not_blamed_on_the_opset():
    with pytest.raises(aj.ValueError, match=r"the domain ai\.onnx\.ml is not supported") as caught:
        load("g (float[3] x) => (float[3] y) { y = ai.onnx.ml.Binarizer(x) }")
    assert "from 11" not in str(caught.value)


def test_run_lets_a_loops_state_grow():
    model = load("""g (float[1] x, int64 n) => (float[?] y) {
      y = Loop(n, "", x) <body = step (int64 i, bool go, float[?] a) => (bool on, float[?] b) {
        on = Identity(go)
        b = Concat<axis = 0>(a, a)
      }>
    }""")
    for n in (3, 0):
        assert model.run({"x": np.float32([5]), "n": n})["y"].tolist() == [5] * 2**n
    total = lambda x: aj.sum(model.apply({}, {"x": x, "n": 3})["y"])  # noqa: E731
    assert aj.grad(total)(np.float32([5])).tolist() == [8]


def test_a_query_that_sees_nothing_attends_to_nothing(run):
    graph = "g (float[1,1,2,2] q, bool[2,2] m) => (float[1,1,2,2] y) { y = Attention(q, q, q, m) }"
    model = load(graph, opset=23)
    q, mask = floats(1, 1, 2, 2), np.array([[True, True], [False, False]])
    ours = aj.value_and_grad(lambda q: aj.sum(model.apply({}, {"q": q, "m": mask})["y"] ** 2))
    layer = aj.value_and_grad(lambda q: aj.sum(aj.nn.attention(q, q, q, mask) ** 2))
    assert np.isfinite(layer(q)[1]).all()
    assert_close(run(ours, q), layer(q), 1e-5)


def test_the_maximum_of_a_dynamic_axis_that_is_empty():
    graph = "g (float[n, 2] x) => (float[2] y) { y = ReduceMax<axes = [0], keepdims = 0>(x) }"
    assert load(graph, opset=13).run({"x": floats(0, 2)})["y"].tolist() == [-np.inf] * 2


@pytest.mark.parametrize(("producer", "last"), [("pytorch", 4), ("other", 8 / 3)])
def test_aligned_corners_mean_what_the_exporter_means(tmp_path, producer, last):
    (tmp_path / "resize.onnxtxt").write_text(f"""
    <ir_version: 10, opset_import: ["": 21], producer_name: "{producer}">
    g (float[5] x) => (float[2] y) <float[1] scales = {{0.5}}> {{
      y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", scales)
    }}""")
    model = aj.onnx.load(tmp_path / "resize.onnxtxt")
    assert_close(model.run({"x": np.arange(5, dtype="f4")})["y"], [0, last], 1e-6)


def test_double_precision_widens_halves_too():
    graph = "g (float[1] x) => (float[1] y) { h = Cast<to = 10>(x) y = Cast<to = 1>(h) }"
    assert load(graph, double_precision=True).run({"x": np.array([0.1])})["y"].tolist() == [0.1]


def test_local_functions_take_attributes_and_their_defaults(run):
    model = load("""g (float[2] x) => (float[2] y) {
      a = local.Outer<slope = 0.25>(x)
      y = local.Outer(a)
    }
    <domain: "local", opset_import: ["": 21, "local": 1]>
    Outer <slope: float = 0.5> (x) => (y) { y = local.Inner<alpha: float = @slope>(x) }
    <domain: "local", opset_import: ["": 21]>
    Inner <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }""")
    assert run(model.apply, {}, {"x": np.float32([-8, 8])})["y"].tolist() == [-1, 8]


def test_random_ops_draw_afresh_and_follow_the_seed():
    graph = """g (float[4000] x) => (float[4000] n, float[4000] b, float[4000] u, int32[1, 4000] m)
    <float[1, 2] logits = {0, 1.0986123}> {
      n = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
      b = Bernoulli(x)
      u = RandomUniform<shape = [4000], low = 1.0, high = 2.0, seed = 5.0>()
      m = Multinomial<sample_size = 4000>(logits)
    }"""
    model, inputs = load(graph), {"x": np.full(4000, 0.25, np.float32)}
    first, second = model.run(inputs), model.run(inputs)
    assert not any(np.array_equal(first[name], second[name]) for name in first)
    means = {name: np.mean(np.asarray(draw)) for name, draw in first.items()}
    assert means == pytest.approx({"n": 3, "b": 0.25, "u": 1.5, "m": 0.75}, rel=0.08)
    assert np.std(np.asarray(first["n"])) == pytest.approx(2, rel=0.05)
    same, other = load(graph).run(inputs), load(graph, seed=1).run(inputs)
    assert np.array_equal(same["n"], first["n"]) and not np.array_equal(other["n"], first["n"])
    assert np.array_equal(other["u"], first["u"])


def test_a_gradient_sees_the_mask_that_dropout_drew(run):
    model = load("""g (float[1000] x) => (float[1000] y) <float rate = {0.75}, bool on = {1}>
        { y = Dropout(x, rate, on) }""")

    def total(x):
        y = model.apply({}, {"x": x})["y"]
        return aj.sum(y), y

    gradient, y = run(aj.grad(total, has_aux=True), np.ones(1000, np.float32))
    assert np.array_equal(gradient, y) and set(y.tolist()) == {0, 4}
    assert 200 < np.count_nonzero(y) < 300


def test_integers_follow_onnx_and_not_python(run):
    model = load("""g (int32[4] a, int32[4] b) => (int32[4] q, int32[4] r, int32 total) {
      q = Div(a, b)
      r = Mod<fmod = 1>(a, b)
      total = ReduceSum<keepdims = 0>(a)
    }""")
    got = run(model.apply, {}, {"a": np.int32([7, -7, 7, -1]), "b": np.int32([2, 2, -2, 2])})
    assert aj.tree.map(lambda x: x.tolist(), got) == {
        "q": [3, -3, -3, 0],
        "r": [1, -1, 1, -1],
        "total": 6,
    }
    assert got["total"].dtype == np.int32


def test_a_quantised_product_saturates():
    model = load("""g (int8[1, 1] a, int8[1, 2] b) => (int8[1, 2] y) <float s = {1}, int8 z = {0}>
        { y = QLinearMatMul(a, s, z, b, s, z, s, z) }""")
    assert model.run({"a": np.int8([[100]]), "b": np.int8([[2, -2]])})["y"].tolist() == [
        [127, -128]
    ]


def test_softmax_before_opset_13_joins_the_later_axes():
    graph = "g (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Softmax<axis = 1>(x) }"
    x = {"x": np.zeros((1, 2, 2), np.float32)}
    assert [load(graph, opset).run(x)["y"][0, 0, 0] for opset in (11, 13)] == [0.25, 0.5]


def test_saves_new_weights_in_their_own_type(classifier):
    precise = load(CLASSIFIER, double_precision=True)
    tuned = aj.onnx.load(as_bytes(precise.with_weights({"fc.bias": np.arange(4.0)})))
    assert tuned.parameters["fc.bias"].dtype == np.float32
    assert_close(
        tuned.run(IMAGES)["logits"] - classifier.run(IMAGES)["logits"], [[0, 2, 4, 6]] * 2, 1e-6
    )


def test_reads_external_data_and_saves_it_within(tmp_path):
    (tmp_path / "weights.bin").write_bytes(np.float32([1, 2, 3, 4]).tobytes())
    (tmp_path / "model.onnxtxt").write_text("""<ir_version: 10, opset_import: ["": 21]>
        g () => (float[2] y) <float[2] w = ["location": "weights.bin", "offset": "8"]>
        { y = Neg(w) }""")
    model = aj.onnx.load(as_bytes(aj.onnx.load(tmp_path / "model.onnxtxt")))
    assert model.run({})["y"].tolist() == [-3, -4]


def test_donating_the_parameters_leaves_the_model_whole(classifier):
    before = classifier.run(IMAGES)
    aj.jit(lambda p: aj.tree.map(lambda w: w.at[0].set(9), p), donate_argnums=0)(
        classifier.parameters
    )
    assert_close(classifier.apply(classifier.parameters, IMAGES), before, 1e-6)


def test_nodes_may_come_in_any_order():
    model = load(f"g () => (float y) <{weight('w', 4.0)}> {{ y = Neg(a) a = Sqrt(w) }}")
    assert model.run({})["y"] == -2


def test_wrong_inputs_are_named(classifier):
    images = IMAGES["images"]
    with fails(aj.ValueError, r"the input 'images' is missing; give it as f32\[batch, 3, 8, 8\]"):
        classifier.run({})
    with fails(aj.ValueError, "no input named 'image'; its inputs are 'images'"):
        classifier.run({"image": images})
    with fails(aj.ShapeError, r"'images' must be f32\[batch, 3, 8, 8\], not f32\[3, 8, 8\]"):
        classifier.run({"images": images[0]})
    with fails(aj.ShapeError, r"not f32\[2, 3, 7, 8\]"):
        classifier.apply({}, {"images": images[:, :, 1:]})
    with fails(aj.TypeError, "'images' must be of type f32, not f64"):
        classifier.run({"images": images.astype(float)})
    with fails(aj.TypeError, "must be a dict from names to arrays, not ndarray"):
        classifier.run(images)
    with fails(aj.ValueError, "no tensor named 'logit'"):
        classifier.run(IMAGES, "logit")
    with fails(aj.ShapeError, "with length = 5 as in 'x'"):
        load(HEADS).run({"x": floats(2, 5, 6), "mask": floats(2, 4)})


def test_wrong_weights_are_named(classifier):
    with fails(aj.ValueError, "no weight named 'fc.b'"):
        classifier.apply({"fc.b": floats(4)}, IMAGES)
    with fails(aj.ShapeError, r"'fc.bias' must be f32\[4\], not f32\[5\]"):
        classifier.with_weights({"fc.bias": floats(5)})
    with fails(aj.ValueError, "the pattern 'fc' matches none"):
        aj.onnx.split(classifier.parameters, "fc")


def test_importing_adjoin_does_not_load_onnx():
    script = "import adjoin; print('protobuf' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_backend_follows_onnxs_interface(oracle):
    onnx = oracle("onnx")
    from adjoin.onnx import backend

    proto = onnx.load_from_string(as_bytes(load(SUM_ALONG)))
    outputs = backend.run_model(proto, [np.ones((2, 3), np.float32), np.array([0])])
    assert outputs["y"].tolist() == outputs[0].tolist() == [2, 2, 2]
    node = onnx.helper.make_node("Mul", ["a", "b"], ["c"])
    assert backend.run_node(node, [np.int32([2]), np.int32([3])])[0].tolist() == [6]
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA")
    assert backend.is_compatible(proto)
    proto.graph.node[0].op_type = "Unheard"
    assert not backend.is_compatible(proto)
