"""Decodes and augments a folder of JPEG files, beside PyTorch's DataLoader on the same cores.

./dev build adjoin-python && ./dev peers python bench/loader.py [FOLDER]

Without a folder it makes one, of noisy pictures with the size and weight of ImageNet's. Each image
gets a random resized crop to 224 by 224, a flip and normalisation, in shuffled batches of 64.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

SIDE, BATCH, CLASSES, PICTURES = 224, 64, 8, 128
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CORES = len(os.sched_getaffinity(0))
TUNED_MALLOC = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "17179869184",
    "MALLOC_ARENA_MAX": "1",
}
ENTRANTS = {
    "Adjoin": ("adjoin", {}),
    "DataLoader, Pillow": ("pillow", {}),
    "DataLoader, Pillow, tuned malloc": ("pillow", TUNED_MALLOC),
    "DataLoader, torchvision.io": ("torchvision", {}),
    "DataLoader, torchvision.io, tuned malloc": ("torchvision", TUNED_MALLOC),
}


def make_pictures(folder: Path) -> list[Path]:
    pillow, rng = importlib.import_module("PIL.Image"), np.random.default_rng(0)
    paths = [folder / f"{k}.jpg" for k in range(PICTURES)]
    for path in paths:
        coarse = pillow.fromarray(rng.integers(256, size=(24, 32, 3), dtype=np.uint8))
        smooth = np.asarray(coarse.resize((500, 375), pillow.Resampling.BICUBIC))
        noisy = np.clip(smooth + rng.normal(0, 12, (375, 500, 1)), 0, 255)
        pillow.fromarray(noisy.astype(np.uint8)).save(path, quality=93)
    return paths


def link_many(pictures: list[Path], folder: Path, count: int) -> Path:
    for label in range(CLASSES):
        (folder / str(label)).mkdir(parents=True)
    for k in range(count):
        (folder / str(k % CLASSES) / f"{k:08}.jpg").hardlink_to(pictures[k % len(pictures)])
    return folder


def adjoin_loader(folder: Path) -> Iterable[Any]:
    data = importlib.import_module("adjoin").data
    images = data.from_images(folder).shuffle().random_resized_crop(SIDE, SIDE).random_flip()
    loader: Iterable[Any] = data.Loader(
        images.normalise(MEAN, DEVIATION).batch(BATCH), threads=CORES
    )
    return loader


def pytorch_loader(folder: Path, decoder: str) -> Iterable[Any]:
    torch, vision = importlib.import_module("torch"), importlib.import_module("torchvision")
    v2 = importlib.import_module("torchvision.transforms.v2")
    steps = [v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip(), v2.ToImage()]
    steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, DEVIATION, inplace=True)]
    decode = vision.datasets.folder.pil_loader
    if decoder == "torchvision":
        decode = lambda path: vision.io.decode_image(path, "RGB")  # noqa: E731
    images = vision.datasets.ImageFolder(folder, v2.Compose(steps), loader=decode)
    loader: Iterable[Any] = torch.utils.data.DataLoader(
        images, BATCH, shuffle=True, num_workers=CORES, persistent_workers=True
    )
    return loader


def megabytes_in_use(pid: int) -> float:
    """With its children's, and counting shared pages once."""
    process = Path(f"/proc/{pid}")
    own = int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    children = (process / f"task/{pid}/children").read_text().split()
    return own + sum(megabytes_in_use(int(child)) for child in children)


def run_entrant(kind: str, folder: Path, epochs: int) -> None:
    """The first epoch is watched for memory, and the others are timed."""
    loader = adjoin_loader(folder) if kind == "adjoin" else pytorch_loader(folder, kind)
    peak, total, squares, count = 0.0, 0.0, 0.0, 0
    for images, _ in loader:
        assert tuple(images.shape[1:]) == (3, SIDE, SIDE)
        some = np.asarray(images)[:, :, ::16, ::16]
        total, squares = total + float(some.mean()), squares + float(np.square(some).mean())
        count, peak = count + 1, max(peak, megabytes_in_use(os.getpid()))
    rates = [0.0]
    for _ in range(epochs):
        start = time.perf_counter()
        rates.append(sum(len(images) for images, _ in loader) / (time.perf_counter() - start))
    print(json.dumps([max(rates), peak, total / count, squares / count]))


def measure(name: str, folder: Path, epochs: int) -> Any:
    kind, environment = ENTRANTS[name]
    command = [sys.executable, __file__, str(folder), "--entrant", kind, "--epochs", str(epochs)]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def compare(folder: Path, passes: int) -> None:
    runs = np.array([[measure(name, folder, 1) for name in ENTRANTS] for _ in range(passes)])
    moments = runs[:, :, 2:].mean(axis=0)
    # The crops are random, so only the pixels' statistics can agree.
    np.testing.assert_allclose(moments, np.broadcast_to(moments[0], moments.shape), atol=0.05)
    rates, peaks = runs[:, :, 0].max(axis=0), runs[:, :, 1].max(axis=0)
    print(f"{f'on {CORES} cores':42}{'images/s':>10}{'Adjoin is':>11}{'memory, MB':>12}")
    for name, rate, peak in zip(ENTRANTS, rates, peaks, strict=True):
        print(f"{name:42}{rate:10.0f}{rates[0] / rate:10.2f}x{peak:12.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="with a subfolder for each class")
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--entrant", help=argparse.SUPPRESS)
    parser.add_argument("--epochs", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.entrant:
        run_entrant(args.entrant, args.folder, args.epochs)
    elif args.folder:
        compare(args.folder, args.passes)
    else:
        with tempfile.TemporaryDirectory() as name:
            pictures = make_pictures(Path(name))
            size = np.mean([path.stat().st_size for path in pictures]) / 1000
            print(f"JPEG files of 500 by 375 pixels and {size:.0f} kB")
            compare(link_many(pictures, Path(name) / "timed", 2048), args.passes)
            for count in (1024, 4096, 16384):
                peak = measure("Adjoin", link_many(pictures, Path(name) / str(count), count), 0)[1]
                print(f"Adjoin's memory over an epoch of {count:6} images: {peak:.0f} MB")


if __name__ == "__main__":
    main()
