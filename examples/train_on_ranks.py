"""Trains a classifier of spirals, with each batch shared among the ranks.

    mpirun -n 3 python train_on_ranks.py

Any number of ranks that divides the batch gives the same weights, to rounding. Stop it at any time
and run it again on as many ranks: it goes on from its checkpoint, and ends with the same bits.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import adjoin as aj
from adjoin import distributed, nn, optim

BATCH = 96
STEPS_PER_CALL = 25
WIDTHS = (2, 48, 48, 3)


def spirals(count: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    labels, radius = random.integers(3, size=count), random.uniform(0.1, 1, count)
    angle = 2 * np.pi * labels / 3 + 4 * radius + random.normal(0, 0.15, count)
    return 3 * radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1), labels


def start() -> list[tuple[aj.Array, aj.Array]]:
    """The key is the same on every rank, and so are the weights."""
    keys = aj.random.split(aj.random.key(0), len(WIDTHS))
    return [
        (nn.glorot_uniform(keys[k], (width, WIDTHS[k])).astype(aj.float64), aj.zeros(width))
        for k, width in enumerate(WIDTHS[1:])
    ]


def predict(weights: Any, x: aj.Array) -> aj.Array:
    for layer in weights[:-1]:
        x = aj.tanh(nn.linear(x, *layer))
    return nn.linear(x, *weights[-1])


def train(samples: aj.data.Dataset, epochs: int, checkpoint: Path) -> Any:
    share = distributed.shard(samples.shuffle())
    batches = share.batch(BATCH // distributed.size(), drop_remainder=True).repeat(epochs)
    loader = aj.data.Loader(batches, threads=0)
    optimiser = optim.adam(optim.cosine_decay(0.02, len(batches)))
    weights = start()
    state = optimiser.init(weights)
    if checkpoint.exists():
        weights, state, position = aj.load(checkpoint, like=(weights, state, loader.position()))
        loader.restore(position)
        if distributed.rank() == 0:
            print(f"Resuming at step {state.step}")

    def step(_: aj.Array, carried: Any) -> Any:
        weights, state = carried
        x, labels = loader.next().data
        gradients = aj.grad(lambda w: nn.cross_entropy(predict(w, x), labels))(weights)
        return optimiser.update(weights, distributed.all_mean(gradients), state)

    run_steps = aj.jit(lambda count, carried: aj.fori_loop(0, count, step, carried))
    while left := len(batches) - int(state.step):
        weights, state = run_steps(min(left, STEPS_PER_CALL), (weights, state))
        distributed.save(checkpoint, (weights, state, loader.position()))
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", type=Path, default="spirals.safetensors")
    parser.add_argument("epochs", nargs="?", type=int, default=10)
    args = parser.parse_args()
    if BATCH % distributed.size():
        parser.error(f"the number of ranks must divide the batch of {BATCH}")
    x, labels = spirals(2000)
    weights = train(aj.data.from_arrays((x, labels)), args.epochs, args.checkpoint)
    if distributed.rank() == 0:
        right = predict(weights, aj.asarray(x)).argmax(axis=1) == labels
        print(f"Accuracy: {100 * np.mean(np.asarray(right)):.1f}%")


if __name__ == "__main__":
    main()
