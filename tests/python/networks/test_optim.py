import math
import pickle

import numpy as np
import pytest

import adjoin as aj
from adjoin import optim
from support.checks import assert_close, fails, sample

START = np.array([1.0, -2.0])
CASES = {
    "SGD": ("sgd", {}),
    "SGD with momentum": ("sgd", {"momentum": 0.9, "weight_decay": 0.1}),
    "SGD with Nesterov's": ("sgd", {"momentum": 0.9, "nesterov": True}),
    "Adam": ("adam", {"weight_decay": 0.1, "eps": 0.1}),
    "AdamW": ("adamw", {}),
}
# PyTorch's, after five steps on sum(x^4) from START at a rate of 0.01.
RESULTS = {
    "SGD": [0.838663794966141, -1.178177921508724],
    "SGD with momentum": [0.5769740445391537, 0.19130081867610596],
    "SGD with Nesterov's": [0.5420080772337754, 0.06956482813837629],
    "Adam": [0.9513646828801571, -1.950226533497248],
    "AdamW": [0.949662795524983, -1.949081892584668],
}
each_case = pytest.mark.parametrize("name", CASES)


def descend(optimiser, start, steps=5):
    def step(_, carried):
        parameters, state = carried
        return optimiser.update(parameters, aj.tree.map(lambda x: 4 * x**3, parameters), state)

    return aj.fori_loop(0, steps, step, (start, optimiser.init(start)))[0]


def make(name, rate=0.01):
    kind, options = CASES[name]
    return getattr(optim, kind)(rate, **options)


@each_case
def test_steps(run, name):
    start = {"vector": START, "scalars": (1.0, [-2.0])}
    x, y = RESULTS[name]
    expected = {"vector": [x, y], "scalars": (x, [y])}
    assert_close(run(lambda start: descend(make(name), start), start), expected)


@each_case
def test_the_results_are_pytorchs(name, oracle):
    torch = oracle("torch")
    x = torch.tensor(START, requires_grad=True)
    optimiser = getattr(torch.optim, name.split()[0])([x], 0.01, **CASES[name][1])
    for _ in range(5):
        optimiser.zero_grad()
        (x**4).sum().backward()
        optimiser.step()
    assert x.tolist() == pytest.approx(RESULTS[name], rel=1e-12)


@each_case
def test_types_are_kept_and_memory_is_donated(name):
    optimiser = make(name, optim.cosine_decay(0.01, 10))
    parameters = [aj.asarray(START, dtype) for dtype in (aj.float32, aj.bfloat16, aj.float64)]
    state = optimiser.init(parameters)
    update = aj.jit(optimiser.update, donate_argnums=(0, 2))
    for _ in range(2):
        parameters, state = update(parameters, [START] * 3, state)
    assert state.step == 2
    assert [x.dtype for x in parameters] == [aj.float32, aj.bfloat16, aj.float64]
    for moment in state.moments:
        assert [x.dtype for x in moment] == [aj.float32, aj.float32, aj.float64]
    assert_close(parameters[0], parameters[2], 1e-6)


@pytest.mark.parametrize("name", ["SGD with momentum", "AdamW"])
def test_training_can_be_differentiated_twice(name):
    def trained(rate, x):
        return descend(make(name, rate), [x, 0 * x], 2)

    aj.debug.check_grads(trained, (0.01, START), order=2)


def test_schedules(run):
    def rates(schedule):
        return run(aj.vmap(schedule), np.arange(6))

    assert_close(rates(optim.linear_decay(5, 4, 1)), [5, 4, 3, 2, 1, 1])
    assert_close(rates(optim.cosine_decay(5, 3, 1)), [5, 4, 2, 1, 1, 1])
    assert_close(rates(optim.step_decay(8, 2, 0.5)), [8, 8, 4, 4, 2, 2])
    assert_close(rates(optim.warmup(2, optim.linear_decay(3, 3))), [1, 2, 3, 2, 1, 0])
    assert optim.warmup(0, 2.0)(0) == 2
    assert descend(optim.sgd(lambda step: 0.25 * (step == 1)), 1.0, 2) == 0


def test_clipping(run):
    gradients = [np.array([3, 0], "f4"), np.float32(-4)]
    assert run(optim.global_norm, gradients) == 5
    clipped = run(optim.clip_by_global_norm, gradients, 2.5)
    assert_close(clipped, [[1.5, 0], -2])
    assert clipped[0].dtype == aj.float32
    assert_close(run(optim.clip_by_global_norm, gradients, math.inf), gradients)
    assert_close(run(optim.clip_by_value, gradients, 3.5), [[3, 0], -3.5])
    assert_close(run(optim.clip_by_global_norm, np.full(4, 1e30, "f4"), 2), np.ones(4), 1e-6)
    assert_close(aj.jacrev(optim.clip_by_global_norm)(np.zeros(2), 1), np.eye(2))
    aj.debug.check_grads(lambda x: optim.clip_by_global_norm(x, 0.1), (sample(3),), order=2)


def test_mistakes():
    adam = optim.adam(0.1)
    with fails(ValueError, "beta2 is 1"):
        optim.adam(0.1, beta2=1)
    with fails(ValueError, "nesterov needs momentum"):
        optim.sgd(0.1, nesterov=True)
    with fails(ValueError, "cannot take 0 steps"):
        optim.cosine_decay(0.1, 0)
    with fails(ValueError, "negative"):
        optim.clip_by_global_norm(START, -1)
    with fails(TypeError, "cannot update i64"):
        adam.init({"count": np.arange(2)})
    with fails(TypeError, "another optimiser"):
        adam.update(START, START, optim.sgd(0.1).init(START))
    with fails(aj.ShapeError, r"has the gradient f64\[1\]"):
        adam.update(START, START[:1], adam.init(START))
    with fails(TypeError, "differ in structure"):
        adam.update([START], (START,), adam.init([START]))


def test_an_optimiser_pickles_with_its_schedule():
    original = optim.adamw(optim.warmup(2, optim.cosine_decay(0.1, 5)), beta1=0.5)
    copy = pickle.loads(pickle.dumps(original))
    state = original.init(START)._replace(step=aj.asarray(3))
    assert_close(copy.update(START, START, state), original.update(START, START, state))
