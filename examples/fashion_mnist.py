"""Trains a small convolutional network on Fashion-MNIST.

Stop it at any time and run it again: it goes on from its checkpoint, and ends with the same bits.
"""

import argparse
import sys
from pathlib import Path
from typing import Any, NamedTuple

import adjoin as aj
from adjoin import nn, optim

BATCH = 128
STEPS_PER_CALL = 25
CHANNELS = (1, 16, 32)
CLASSES = 10


class Training(NamedTuple):
    weights: dict[str, Any]
    statistics: list[nn.RunningStatistics]
    optimiser: optim.State


def make_optimiser(steps: int) -> optim.Optimiser:
    return optim.adamw(optim.cosine_decay(0.005, steps))


def start(optimiser: optim.Optimiser) -> Training:
    keys = aj.random.split(aj.random.key(0), len(CHANNELS))
    blocks, statistics = [], []
    for k, width in enumerate(CHANNELS[1:]):
        blocks.append(
            {
                "kernel": nn.he_normal(keys[k], (width, CHANNELS[k], 3, 3)),
                "scale": aj.ones(width, aj.float32),
                "bias": aj.zeros(width, aj.float32),
            }
        )
        statistics.append(
            nn.RunningStatistics(aj.zeros(width, aj.float32), aj.ones(width, aj.float32))
        )
    weights = {
        "blocks": blocks,
        "dense": nn.glorot_uniform(keys[-1], (CLASSES, CHANNELS[-1] * 7 * 7)),
        "bias": aj.zeros(CLASSES, aj.float32),
    }
    return Training(weights, statistics, optimiser.init(weights))


def predict(
    weights: dict[str, Any],
    statistics: list[nn.RunningStatistics],
    images: aj.Array,
    training: bool,
) -> tuple[aj.Array, list[nn.RunningStatistics]]:
    x, moved = images[:, None], []
    for block, running in zip(weights["blocks"], statistics, strict=True):
        x = nn.conv(x, block["kernel"], padding=1)
        x, updated = nn.batch_norm(x, running, block["scale"], block["bias"], training=training)
        x = nn.max_pool(nn.relu(x), 2)
        moved.append(updated)
    return nn.linear(x.reshape(len(x), -1), weights["dense"], weights["bias"]), moved


def step(
    optimiser: optim.Optimiser, state: Training, images: aj.Array, labels: aj.Array
) -> tuple[Training, aj.Array]:
    def loss(weights: dict[str, Any]) -> tuple[aj.Array, list[nn.RunningStatistics]]:
        logits, moved = predict(weights, state.statistics, images, training=True)
        return nn.cross_entropy(logits, labels), moved

    (value, statistics), gradients = aj.value_and_grad(loss, has_aux=True)(state.weights)
    weights, optimiser_state = optimiser.update(state.weights, gradients, state.optimiser)
    return Training(weights, statistics, optimiser_state), value


def read(folder: Path, part: str) -> aj.data.Dataset:
    paths = (folder / f"{part}-images-idx3-ubyte", folder / f"{part}-labels-idx1-ubyte")
    found = [path if path.exists() else path.with_suffix(".gz") for path in paths]
    return aj.data.from_idx(found).normalise(0.286, 0.353)


def show_progress(done: int, total: int, loss: float) -> None:
    bar = "#" * (30 * done // total)
    end = "\n" if done == total else ""
    print(f"\r[{bar:30}] {done}/{total}  loss {loss:.3f}", end=end, file=sys.stderr, flush=True)


def train(samples: aj.data.Dataset, epochs: int, checkpoint: Path) -> Training:
    batches = samples.shuffle().batch(BATCH, drop_remainder=True).repeat(epochs)
    loader = aj.data.Loader(batches, threads=1)
    optimiser = make_optimiser(len(batches))
    state = start(optimiser)
    if checkpoint.exists():
        saved = aj.load(checkpoint, like={"state": state, "position": loader.position()})
        state = saved["state"]
        loader.restore(saved["position"])
        print(f"Resuming at step {state.optimiser.step}")

    def advance(_: aj.Array, carried: tuple[Training, aj.Array]) -> Any:
        batch = loader.next()
        return aj.cond(
            batch.found, lambda: step(optimiser, carried[0], *batch.data), lambda: carried
        )

    run_steps = aj.jit(
        lambda state: aj.fori_loop(0, STEPS_PER_CALL, advance, (state, aj.float32(0))),
        donate_argnums=0,
    )
    while state.optimiser.step < len(batches):
        state, loss = run_steps(state)
        aj.save(checkpoint, {"state": state, "position": loader.position()})
        show_progress(int(state.optimiser.step), len(batches), float(loss))
    return state


def accuracy(state: Training, samples: aj.data.Dataset) -> float:
    @aj.jit
    def count_right(images: aj.Array, labels: aj.Array) -> aj.Array:
        logits, _ = predict(state.weights, state.statistics, images, training=False)
        return aj.sum(logits.argmax(axis=1) == labels)

    right = sum(int(count_right(*batch)) for batch in aj.data.Loader(samples.batch(250)))
    return right / len(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default="/usr/share/datasets/fashion-mnist",
        help="with the four IDX files (default: that of Debian's dataset-fashion-mnist)",
    )
    parser.add_argument("checkpoint", nargs="?", type=Path, default="fashion_mnist_py.safetensors")
    parser.add_argument("epochs", nargs="?", type=int, default=4)
    args = parser.parse_args()
    try:
        test_samples = read(args.folder, "t10k")
        state = train(read(args.folder, "train"), args.epochs, args.checkpoint)
        print(f"Test accuracy: {100 * accuracy(state, test_samples):.2f}%")
    except aj.Error as error:
        sys.exit(f"{error}\n{parser.format_help()}")


if __name__ == "__main__":
    main()
