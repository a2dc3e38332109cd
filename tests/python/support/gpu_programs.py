"""Programs that the GPU's tests plan at full size, and run at a small one."""

import numpy as np

import adjoin as aj
from adjoin import nn
from support.checks import sample


def with_gradient(f):
    def both(*args):
        y, pullback = aj.vjp(f, *args)
        return y, pullback(aj.cos(y))

    return both


def attention_gradient(**options):
    return with_gradient(lambda *x: nn.attention(*x, **options))


def transformer_gradient(width, heads):
    """Gives the function, and its parameters."""

    def block(p, x):
        h = nn.layer_norm(x, *p["first"])
        query, key, value = (nn.linear(h, *p[name]) for name in ("query", "key", "value"))
        x = x + nn.linear(nn.attention(query, key, value, heads=heads), *p["mix"])
        h = nn.gelu(nn.linear(nn.layer_norm(x, *p["second"]), *p["up"]), "tanh")
        return x + nn.linear(h, *p["down"])

    def both(p, x):
        y, pullback = aj.vjp(block, p, x)
        return y, pullback(x)

    shapes = dict.fromkeys(("query", "key", "value", "mix"), (width, width))
    shapes |= {
        "first": (width,),
        "second": (width,),
        "up": (4 * width, width),
        "down": (width, 4 * width),
    }
    parameters = {
        name: tuple(np.float32(sample(*each, seed=seed) / 8) for each in (shape, shape[:1]))
        for seed, (name, shape) in enumerate(shapes.items())
    }
    return both, parameters


def kalman_gradient():
    """Gives the gradient of a filter's log likelihood, and a model of 4 states and 2 sensors."""

    def log_likelihood(model, readings):
        motion, sensors, noise, sensor_noise = model

        def step(belief, reading):
            mean = motion @ belief[0]
            spread = motion @ belief[1] @ motion.T + aj.diag(noise)
            surprise = reading - sensors @ mean
            expected = sensors @ spread @ sensors.T + aj.diag(sensor_noise)
            gain = aj.linalg.solve(expected, sensors @ spread).T
            misfit = surprise @ aj.linalg.solve(expected, surprise) + aj.linalg.slogdet(expected)[1]
            return (mean + gain @ surprise, spread - gain @ expected @ gain.T), -misfit / 2

        return aj.scan(step, (aj.zeros(4), aj.eye(4)), readings)[1].sum()

    model = 0.9 * np.eye(4) + 0.05 * np.eye(4, k=2), sample(2, 4), np.full(4, 0.1), np.full(2, 0.4)
    return aj.value_and_grad(log_likelihood), model
