import numpy as np
import pytest

import adjoin as aj
from support.checks import complex_sample, fails, sample
from support.ways import assert_agrees, each_of_all_ways

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SEVERAL_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]


def operand(name, *shape):
    return sample(*shape) if name in ("rfft", "ihfft", "rfftn") else complex_sample(*shape)


def test_every_short_length_in_code_for_any_length():
    transform = aj.jit(aj.fft.fft, dynamic_axes={0: 0})
    for n in range(1, 70):
        assert_agrees(transform(complex_sample(n)), np.fft.fft(complex_sample(n)), 1e-14)


@pytest.mark.parametrize(
    "n", [*range(1, 19), 31, 32, 37, 48, 77, 128, 225, 256, 1000, 1009, 6144, 2**17, 3**11, 131_071]
)
def test_lengths(n):
    z = complex_sample(n)
    assert_agrees(aj.jit(aj.fft.fft)(z), np.fft.fft(z), 3e-15)


@each_of_all_ways
@pytest.mark.parametrize("name", ONE_AXIS)
def test_one_axis(name, way):
    def transforms(module, x):
        f = getattr(module, name)
        return f(x), f(x, n=41, norm="ortho"), f(x, n=4, axis=0, norm="forward")

    x = operand(name, 5, 36)
    assert_agrees(way(lambda x: transforms(aj.fft, x), x), transforms(np.fft, x), 1e-14)


@each_of_all_ways
@pytest.mark.parametrize("name", SEVERAL_AXES)
def test_several_axes(name, way):
    def transforms(module, x):
        f = getattr(module, name)
        return f(x), f(x, s=(7, 4), axes=(2, 0), norm="ortho")

    x = operand(name, 3, 6, 8)
    assert_agrees(way(lambda x: transforms(aj.fft, x), x), transforms(np.fft, x), 1e-14)


@pytest.mark.parametrize("shape", [(512, 96), (300, 257), (37, 40), (64, 2)])
def test_images(shape):
    z = complex_sample(*shape)
    assert_agrees(aj.jit(aj.fft.fft2)(z), np.fft.fft2(z), 3e-15)
    assert_agrees(aj.jit(lambda x: aj.fft.irfft2(aj.fft.rfft2(x), shape))(z.real), z.real, 3e-15)


def test_types():
    z = complex_sample(384)
    assert_agrees(aj.fft.fft(z.astype("c8")), np.fft.fft(z).astype("c8"), 1e-6)
    assert aj.fft.irfft(aj.fft.rfft(aj.ones(64, aj.float16))).dtype == aj.float32
    assert aj.fft.fft([1, 2]).tolist() == [3, -1]
    assert aj.fft.fft(aj.zeros((0, 4))).shape == (0, 4)


@pytest.mark.parametrize("name", ONE_AXIS + SEVERAL_AXES)
@pytest.mark.parametrize("n", [5, 32, 37])
def test_derivatives(name, n):
    aj.debug.check_grads(lambda x: getattr(aj.fft, name)(x) ** 2, (operand(name, 2, n),), order=2)


def test_the_gradient_for_a_length_that_comes_at_run_time():
    energy = aj.jit(aj.grad(lambda x: aj.sum(abs(aj.fft.fft(x)) ** 2)), dynamic_axes={0: 0})
    for n in (4, 11):
        assert_agrees(energy(sample(n)), 2 * n * sample(n))


def test_transforms_of_one_shape_share_their_code():
    def lines(steps):
        def loss(z):
            for _ in range(steps):
                z = aj.fft.ifft(aj.fft.fft(z) ** 2)
            return aj.sum(abs(z) ** 2)

        return aj.jit(aj.grad(loss)).optimised_ir(complex_sample(1024)).count("\n")

    assert lines(8) < 1.5 * lines(2)


@each_of_all_ways
@pytest.mark.parametrize("n", [4, 5])
def test_frequencies_and_shifts(n, way):
    def helpers(m, x):
        n = x.shape[0]
        return m.fftfreq(n, 0.1), m.rfftfreq(n), m.fftshift(x), m.ifftshift(x, axes=0)

    x = sample(n, 3)
    assert_agrees(way(lambda x: helpers(aj.fft, x), x), helpers(np.fft, x))


def test_errors():
    with fails(aj.ValueError, "length of at least 1"):
        aj.fft.fft(aj.zeros(0))
    with fails(aj.ValueError, "length of at least 1"):
        aj.fft.irfft(aj.ones(1))
    with fails(aj.TypeError, "real signals"):
        aj.fft.rfft(aj.ones(4, complex))
    with fails(aj.ValueError, "2 lengths for 1 axes"):
        aj.fft.fftn(aj.ones((2, 2)), (2, 2), (0,))
    with fails(aj.ValueError, "repeated"):
        aj.fft.fftn(aj.ones((2, 2)), axes=(0, -2))
    with fails(aj.ValueError, "norm cannot be"):
        aj.fft.fft(aj.ones(2), norm="unit")
    with fails(aj.IndexError, "axis"):
        aj.fft.fft(1.0)


def test_no_signal_has_no_frequencies():
    with fails(aj.ValueError, "rfftfreq needs a length"):
        aj.fft.rfftfreq(0)
