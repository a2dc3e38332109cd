"""The Fashion-MNIST examples, on a small made-up data set."""

import contextlib
import gzip
import os
import runpy
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from support import ROOT

EXAMPLE = ROOT / "examples/fashion_mnist.py"
REAL_DATA = Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each class is noise with a bright band in a place of its own."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for part, count in (("train", 1290), ("t10k", 260)):
        labels = rng.integers(10, size=count, dtype="u1")
        bands = np.arange(28) // 2 == labels[:, None]
        images = (
            rng.integers(150, size=(count, 28, 28), dtype="u1") + np.uint8(100) * bands[..., None]
        )
        header = struct.pack(">4I", 0x803, count, 28, 28)
        (folder / f"{part}-images-idx3-ubyte").write_bytes(header + images.tobytes())
        packed = gzip.compress(struct.pack(">2I", 0x801, count) + labels.tobytes())
        (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(packed)
    return folder


@contextlib.contextmanager
def full_pipe():
    """Whoever writes to it waits for ever."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    yield writer
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("language", ["Python", "C++"])
def test_it_learns_and_resumes_bit_for_bit(folder, tmp_path, language):
    program = [sys.executable, EXAMPLE]
    if language == "C++":
        program = [os.environ.get("ADJOIN_FASHION_MNIST") or pytest.skip("./dev test builds it")]
    whole, resumed = tmp_path / "whole.safetensors", tmp_path / "resumed.safetensors"
    first = subprocess.run(
        [*program, folder, whole, "4"], capture_output=True, text=True, check=True
    )
    assert first.stdout == "Test accuracy: 100.00%\n"
    assert "] 40/40" in first.stderr

    # It stops at its first progress bar, in the middle of an epoch.
    with (
        full_pipe() as pipe,
        subprocess.Popen([*program, folder, resumed, "4"], stderr=pipe) as run,
    ):
        while not resumed.exists() and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    second = subprocess.check_output([*program, folder, resumed, "4"], text=True)
    assert second == "Resuming at step 25\n" + first.stdout
    assert resumed.read_bytes() == whole.read_bytes()


def test_the_first_losses_are_pytorchs(folder, oracle):
    torch = oracle("torch")
    example = runpy.run_path(str(EXAMPLE))
    optimiser = example["make_optimiser"](1000)
    state = example["start"](optimiser)
    step = aj.jit(lambda *args: example["step"](optimiser, *args), donate_argnums=0)

    layers = []
    for block in state.weights["blocks"]:
        outputs, inputs = block["kernel"].shape[:2]
        layers += [torch.nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)]
        layers[-1].weight.data = torch.tensor(np.array(block["kernel"]))
        layers += [torch.nn.BatchNorm2d(outputs), torch.nn.ReLU(), torch.nn.MaxPool2d(2)]
    model = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(32 * 7 * 7, 10))
    model[-1].weight.data = torch.tensor(np.array(state.weights["dense"]))
    model[-1].bias.data.zero_()
    theirs = torch.optim.AdamW(model.parameters(), 0.005)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(theirs, 1000)

    samples = example["read"](REAL_DATA if REAL_DATA.exists() else folder, "train")
    loader = aj.data.Loader(samples.shuffle().repeat().batch(128))
    losses = []
    for _ in range(20):
        images, labels = loader.next().data
        state, ours = step(state, images, labels)
        theirs.zero_grad()
        logits = model(torch.tensor(np.array(images))[:, None])
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(np.array(labels)).long())
        loss.backward()
        theirs.step()
        schedule.step()
        losses.append((ours.item(), loss.item()))
    ours, expected = np.transpose(losses)
    print(f"The losses differ by {abs(ours - expected).max():.1e} at most")
    assert ours == pytest.approx(expected, abs=1e-3)
    assert state.statistics[1].variance.tolist() == pytest.approx(
        model[5].running_var.tolist(), 1e-2
    )
