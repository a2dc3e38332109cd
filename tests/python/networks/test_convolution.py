import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support import layer_reference as reference
from support.checks import assert_close, fails, kernels, sample

CONVOLUTIONS = [
    ((2, 3, 9), (4, 3, 3), {}),
    ((2, 4, 11), (6, 2, 2), {"stride": 3, "padding": 2, "dilation": 2, "groups": 2}),
    ((3, 1, 6, 7), (8, 1, 3, 3), {"padding": 1}),
    ((2, 16, 7, 6), (24, 16, 3, 2), {"stride": (2, 1), "padding": (1, 0), "padding_after": (0, 3)}),
    ((5, 192, 9, 8), (160, 192, 3, 3), {"padding": 1, "dilation": (1, 2)}),
    ((2, 20, 5, 5), (20, 1, 3, 3), {"groups": 20, "padding": 4}),
    ((1, 32, 8, 8), (16, 32, 1, 1), {"stride": 2}),
    ((1, 16, 4, 5, 6), (17, 16, 2, 3, 1), {"stride": (1, 2, 3), "padding": 1}),
]


def assert_near(actual, expected, dtype):
    assert actual.dtype == dtype
    scale = np.abs(expected).max()
    assert_close(actual / scale, expected / scale, 1e-5 if dtype == aj.float32 else 1e-12)


@pytest.mark.parametrize("dtype", [aj.float32, aj.float64])
@pytest.mark.parametrize(("image", "filters", "options"), CONVOLUTIONS)
def test_a_convolution_and_both_transposes(image, filters, options, dtype):
    x, weight, bias = sample(*image), sample(*filters, seed=1), sample(filters[0], seed=2)
    plain = reference.conv(x, weight, **options)
    cotangent = sample(*plain.shape, seed=3)

    @aj.jit
    def both_ways(x, weight, bias, cotangent):
        y, pullback = aj.vjp(lambda *inputs: nn.conv(*inputs, **options), x, weight, bias)
        return y, *pullback(cotangent)

    inputs = (aj.asarray(array, dtype=dtype) for array in (x, weight, bias, cotangent))
    y, of_x, of_weight, of_bias = both_ways(*inputs)
    assert_near(y, plain + bias.reshape(-1, *[1] * (x.ndim - 2)), dtype)
    assert_near(of_bias, np.moveaxis(cotangent, 1, 0).reshape(len(bias), -1).sum(1), dtype)
    dx, dw = sample(*image, seed=4), sample(*filters, seed=5)
    for gradient, direction, change in [
        (of_x, dx, reference.conv(dx, weight, **options)),
        (of_weight, dw, reference.conv(x, dw, **options)),
    ]:
        error = np.vdot(gradient, direction) - np.vdot(cotangent, change)
        assert abs(error) < (1e-5 if dtype == aj.float32 else 1e-12) * np.linalg.norm(gradient)


@pytest.mark.parametrize("dtype", [aj.float32, aj.float64, aj.int32])
def test_the_transposed_layer_is_the_gradient_in_x(run, dtype):
    options = {"stride": (2, 3), "padding": (1, 0), "groups": 2, "dilation": (1, 2)}
    y, weight = np.round(3 * sample(2, 4, 3, 2)), np.round(3 * sample(4, 3, 3, 2, seed=1))
    expected = aj.vjp(lambda x: nn.conv(x, weight, **options), np.zeros((2, 6, 6, 8)))[1](y)[0]
    inputs = (aj.astype(array, dtype) for array in (y, weight))
    result = run(lambda y, w: nn.conv_transpose(y, w, output_padding=(1, 2), **options), *inputs)
    assert result.dtype == dtype
    assert_close(result, expected)


def small_network(x, first, second):
    running = nn.RunningStatistics(aj.zeros(16, dtype=x.dtype), aj.ones(16, dtype=x.dtype))
    y = aj.tanh(nn.batch_norm(nn.conv(x, first, padding=1), running)[0])
    y = y + nn.conv_transpose(nn.max_pool(y, 2), second, stride=2)
    pooled = nn.average_pool(y[:, ::2, 1:], 2, 1, 1, count_padding=False)
    return aj.sum(pooled**3) + aj.sum(aj.sum(y, axis=2) ** 2 * aj.max(y, axis=(0, 3))[:, :1])


def test_a_network_has_second_derivatives_and_carrying_its_layout_changes_nothing():
    inputs = sample(2, 2, 4, 4), sample(16, 2, 3, 3, seed=1), sample(16, 16, 2, 2, seed=2) / 8
    aj.debug.check_grads(small_network, inputs, order=2)
    assert_close(aj.jit(small_network)(*inputs), small_network(*map(aj.asarray, inputs)), 1e-10)

    def curvature(*inputs):
        return aj.grad(lambda w: aj.sum(aj.grad(small_network)(inputs[0], w, inputs[2]) ** 2))(
            inputs[1]
        )

    single = aj.jit(curvature)(*(array.astype(np.float32) for array in inputs))
    double = np.asarray(aj.jit(curvature)(*inputs))
    assert np.abs(single - double).max() < 1e-3 * np.abs(double).max()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sizes_at_run_time(dtype):
    weight = sample(16, 16, 3, 3).astype(dtype)

    def f(x):
        return aj.sum(nn.max_pool(nn.conv(x, weight, stride=2), 2, ceil_mode=True) ** 2)

    compiled = aj.jit(aj.value_and_grad(f), dynamic_axes={0: (0, 2, 3)})
    for shape in [(2, 16, 9, 7), (1, 16, 5, 12), (0, 16, 5, 5)]:
        x = sample(*shape).astype(dtype)
        assert_close(compiled(x), aj.jit(aj.value_and_grad(f))(x), 1e-3)
    with pytest.raises(aj.ShapeError, match="over 3 elements does not fit in an axis of 2"):
        compiled(sample(1, 16, 2, 5).astype(dtype))


def test_under_vmap_and_with_a_captured_weight_each_call_is_right():
    weight, images = sample(16, 16, 3), sample(3, 2, 16, 40, seed=1)
    compiled = aj.jit(aj.vmap(lambda x: nn.conv(x, weight.astype(np.float32))))
    for x in (images, -2 * images):
        expected = np.stack([reference.conv(part, weight) for part in x])
        assert_near(compiled(x.astype(np.float32)), expected, aj.float32)


def test_nan_passes_through_a_bias_and_relu():
    x = np.ones((1, 16, 8), np.float32)
    x[0, 3, 0] = np.nan
    y = aj.jit(lambda x: nn.relu(nn.conv(x, aj.ones_like(x[0, :, :1] * x[0, :, :1].T)[..., None])))
    assert np.isnan(y(x)[0, :, 0]).all()
    assert_close(y(x)[0, :, 1:], np.full((16, 7), 16))


def test_images_stay_channels_last_and_a_lone_bias_is_the_kernels_to_add():
    def layers(x, weight, bias):
        y = nn.relu(nn.conv(x, weight, padding=1))
        y = nn.conv(nn.relu(y + nn.conv(y, weight, padding=1)), weight, bias)
        return nn.conv(y, weight)

    inputs = (np.ones(shape, np.float32) for shape in [(1, 16, 12, 12), (16, 16, 3, 3), 16])
    conv = "convolve_into"
    assert kernels(layers, *inputs) == ["for", conv, "for", conv, "for", conv, conv, "for"]


@pytest.mark.parametrize("size", [(40, 50, 60), (300, 1100, 30), (30, 1100, 40), (30, 30, 20000)])
@pytest.mark.parametrize("dtype", [aj.float32, aj.float64])
def test_each_kernel_of_a_dot_adds_a_lone_bias(size, dtype):
    rows, columns, depth = size
    arrays = sample(rows, depth), sample(depth, columns, seed=1), sample(columns, seed=2)
    inputs = [aj.asarray(array, dtype=dtype) for array in arrays]

    def affine(a, b, bias):
        return a @ b + bias

    # A size that comes at run time takes the product to a library.
    compiled = aj.jit(affine, dynamic_axes={0: (0,)})
    assert compiled.optimised_ir(*inputs).count("dot_into") == 1
    assert " add " not in compiled.optimised_ir(*inputs).replace("i64 = add ", "")
    assert_near(compiled(*inputs), affine(*arrays), dtype)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 9), {"window": 3, "stride": 2, "padding": 1}),
        ((2, 20, 7, 8), {"window": (2, 3), "stride": (2, 1), "dilation": (2, 1)}),
        ((1, 2, 4, 5, 6), {"window": 3, "stride": 2, "padding": 1, "padding_after": (0, 2, 1)}),
    ],
)
def test_pooling(run, shape, options):
    x = sample(*shape)
    assert_close(run(lambda x: nn.max_pool(x, **options), x), reference.max_pool(x, **options))
    for counts in (True, False):
        result = run(lambda x, c=counts: nn.average_pool(x, **options, count_padding=c), x)
        assert_close(result, reference.average_pool(x, **options, count_padding=counts))
    aj.debug.check_grads(lambda x: nn.max_pool(x, **options) ** 2, (x,), order=1)


def test_an_overhang_is_kept_if_it_starts_before_the_padding_and_is_never_counted(run):
    x = np.array([[[1.0, 2, 3, 4, 5]]])
    assert_close(run(lambda x: nn.average_pool(x, 2, ceil_mode=True), x), [[[1.5, 3.5, 5]]])
    assert_close(run(lambda x: nn.max_pool(x, 2, 2, 1, ceil_mode=True), x), [[[1, 3, 5]]])


@pytest.mark.parametrize("window", [2, 4])
def test_ties_in_a_window_share_the_derivative(run, window):
    x = np.zeros((1, 1, window, window))
    x[0, 0, 0, :2] = x[0, 0, 1, 1] = 4
    assert_close(run(aj.grad(lambda x: aj.sum(nn.max_pool(x, window))), x), x / 12)


def test_bad_layers_are_named():
    x, weight = aj.ones((1, 4, 5, 5)), aj.ones((6, 4, 3, 3))
    with fails(aj.ShapeError, "one to three spatial axes"):
        nn.conv(x[0, 0], weight)
    with fails(aj.ShapeError, "takes 8 channels, and .* has 4"):
        nn.conv(x, weight, groups=2)
    with fails(aj.ValueError, "into 4 groups"):
        nn.conv(x, weight, groups=4)
    with fails(aj.ShapeError, "a bias for each of its 6 output channels"):
        nn.conv(x, weight, aj.ones(4))
    with fails(aj.ShapeError, "over 7 elements does not fit in an axis of 5"):
        nn.conv(x, weight, dilation=3)
    with fails(aj.ValueError, "the stride must be from 1"):
        nn.max_pool(x, 2, 0)
    with fails(aj.ValueError, "windows of 2 that hold only padding"):
        nn.max_pool(x, 2, 1, 2)
    with fails(aj.ShapeError, "the window has 3 values for 2 spatial axes"):
        nn.average_pool(x, (2, 2, 2))
    with fails(aj.ShapeError, "an axis of 5 into one of -1"):
        nn.conv_transpose(x, aj.ones((4, 1, 3, 3)), padding=4)
    with fails(aj.ValueError, "output padding of 2 is too long"):
        nn.conv_transpose(x, aj.ones((4, 1, 3, 3)), stride=2, output_padding=2)
