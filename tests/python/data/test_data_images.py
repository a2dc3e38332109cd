"""Decoding and augmenting, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import adjoin as aj
from adjoin.data import Loader, from_arrays, from_images
from support.checks import fails


def picture(height=37, width=53, seed=0):
    coarse = np.random.default_rng(seed).integers(256, size=(9, 9, 3), dtype="u1")
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def planes(image):
    return np.moveaxis(np.atleast_3d(image), -1, 0)


def encoded(image, kind, **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def images_of(dataset, **options):
    return [np.asarray(aj.tree.leaves(sample)[0]) for sample in Loader(dataset, **options)]


def distance(a, b):
    assert a.shape == b.shape
    return abs(a.astype(float) - b).max()


JPEGS = [
    ("RGB", {}),
    ("RGB", {"progressive": True}),
    ("RGB", {"subsampling": 0}),
    ("RGB", {"subsampling": 1, "restart_marker_rows": 1}),
    ("L", {}),
    ("CMYK", {}),
]
PNGS = [(mode, {}) for mode in ("RGB", "RGBA", "L", "LA", "1", "P")]
PNGS += [("P", {"transparency": 3, "bits": 4})]
KINDS = [("JPEG", *each) for each in JPEGS] + [("PNG", *each) for each in PNGS]


@pytest.mark.parametrize(("kind", "mode", "options"), KINDS)
def test_decoding(tmp_path, kind, mode, options):
    source = picture(150, 203)
    (tmp_path / "a.jpg").write_bytes(encoded(source.convert(mode), kind, **options))
    with Image.open(tmp_path / "a.jpg") as image:
        expected = image.convert("RGB")
    (whole,) = images_of(from_images(tmp_path))
    assert distance(whole, planes(expected)) <= (kind == "JPEG")
    (grey,) = images_of(from_images(tmp_path, channels=1))
    assert distance(grey, planes(expected.convert("L"))) <= (kind == "JPEG")

    # A random crop decodes only its own part of the file.
    sources = (from_images(tmp_path), from_arrays(whole[None]))
    partial, full = (
        images_of(s.repeat(40).random_resized_crop(48, 48, (0.001, 1))) for s in sources
    )
    np.testing.assert_array_equal(partial, full)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(10))
def test_pictures_are_turned_upright(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x10F], exif[0x112] = "A camera", orientation
    (tmp_path / "a.jpg").write_bytes(encoded(picture(), kind, exif=exif))
    (whole,) = images_of(from_images(tmp_path))
    with Image.open(tmp_path / "a.jpg") as image:
        assert distance(whole, planes(ImageOps.exif_transpose(image))) <= (kind == "JPEG")
    sources = (from_images(tmp_path), from_arrays(whole[None]))
    np.testing.assert_array_equal(
        *(images_of(s.repeat(9).random_resized_crop(8, 8)) for s in sources)
    )


def test_pictures_of_other_formats_never_vanish(tmp_path):
    for name in ("a/1.png", "a/2.BMP", "b/3.webp", "b/deep/4.tif", "b/5.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded(picture(), "PNG" if "png" in name else "BMP"))
    with fails(ValueError, r"neither JPEG nor PNG: a/2\.BMP, b/3\.webp, b/deep/4\.tif; convert"):
        from_images(tmp_path)
    with fails(ValueError, r"neither JPEG nor PNG: 4\.tif;"):
        from_images(tmp_path / "b/deep")
    loader = Loader(from_images(tmp_path, skip_damaged=True))
    assert ([label for _, label in loader], loader.skipped) == ([0, 1], 3)


def png_of(width, height, depth, colour, rows, interlace=0):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace)
    pixels = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def test_sixteen_bits_and_interlacing(tmp_path):
    deep = struct.pack(">3H", 0, 257 * 100, 65535)
    (tmp_path / "a.png").write_bytes(png_of(3, 1, 16, 0, [deep]))
    (tmp_path / "b.png").write_bytes(png_of(1, 1, 16, 2, [deep]))
    (tmp_path / "c.png").write_bytes(png_of(2, 2, 8, 0, [b"\1", b"\2", b"\3\4"], interlace=1))
    grey, colour, interlaced = images_of(from_images(tmp_path))
    assert grey[1].ravel().tolist() == colour.ravel().tolist() == [0, 100, 255]
    assert interlaced[0].tolist() == [[1, 2], [3, 4]]


def test_classes_and_stray_files(tmp_path):
    names = [
        "b/2.JPG",
        "b/10.Png",
        "b/deep/1.jpeg",
        "a/é.jpg",
        "b/._2.JPG",
        ".cache/1.jpg",
        "top.png",
    ]
    for k, name in enumerate([*names, "__MACOSX/a/1.jpg", "a/Thumbs.db", "README"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded(picture(1, k + 1), "PNG"))
    (tmp_path / "b/deep/up").symlink_to("..")
    (tmp_path / "c").symlink_to("b/deep/../../a")
    dataset = from_images(tmp_path)
    assert dataset.classes == ["a", "b", "c"]
    found = [(names[image.shape[2] - 1], label) for image, label in Loader(dataset)]
    assert found == [(names[k], label) for k, label in [(3, 0), (1, 1), (0, 1), (2, 1), (3, 2)]]

    position = Loader(dataset).position()
    (tmp_path / "b/2.JPG").rename(tmp_path / "b/3.JPG")
    with fails(ValueError, "for other data"):
        Loader(from_images(tmp_path)).restore(position)
    (tmp_path / "empty").mkdir()
    with fails(ValueError, "no JPEG or PNG files"):
        from_images(tmp_path / "empty")
    with fails(aj.FileError, "cannot list"):
        from_images(tmp_path / "missing")


JPEG, PNG = encoded(picture(200, 200), "JPEG"), encoded(picture(), "PNG")
FRAME = JPEG.index(b"\xff\xc0") + 5
DAMAGED = {
    "short JPEG": (JPEG[:-300], r"JPEG cannot be decoded at byte \d+ \(Premature end"),
    "broken JPEG": (JPEG[:-300] + b"\xff\xd9" + JPEG[-298:], "JPEG cannot be decoded at byte"),
    "huge JPEG": (JPEG[:FRAME] + b"\xf0\0\xf0\0" + JPEG[FRAME + 4 :], "is the limit"),
    "short PNG": (PNG[:-40], r"PNG cannot be decoded at byte \d+ \(it is cut short"),
    "broken PNG": (PNG[:100] + b"1234" + PNG[104:], "PNG cannot be decoded"),
    "huge PNG": (png_of(10**5, 10**5, 8, 0, []), "is the limit"),
    "page": (b"<html>", 'neither a JPEG nor a PNG, but starts with "<html>"'),
    "empty": (b"", "neither"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_reported_or_skipped(tmp_path, run, name):
    contents, cause = DAMAGED[name]
    for k, each in enumerate([JPEG, contents, PNG]):
        (tmp_path / f"{k}.jpg").write_bytes(each)

    def batches(**options):
        return from_images(tmp_path, **options).random_resized_crop(4, 4, (0.01, 0.01)).batch(3)

    with pytest.raises(aj.ValueError, match=rf"1\.jpg: .*{cause}"):
        run(Loader(batches()).next)
    loader = Loader(batches(skip_damaged=True).repeat(5))
    assert [run(loader.next).rows, len(list(loader)), loader.skipped] == [2, 4, 5]


def test_harmless_faults_are_not_damage(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    (tmp_path / "b.jpg").write_bytes(JPEG[: FRAME - 5] + b"\0\0" + JPEG[FRAME - 5 :] + b"trailer")
    assert distance(*images_of(from_images(tmp_path))) == 0


@pytest.mark.parametrize("size", [(10, 7), (37, 20), (90, 111), (1, 1), (36, 54), (3, 200)])
def test_resize(size):
    image = picture()
    (resized,) = images_of(from_arrays(planes(image)[None]).resize(*size))
    assert distance(resized, planes(image.resize(size[::-1], Image.Resampling.BILINEAR))) <= 1
    floats = image.convert("F")
    (resized,) = images_of(from_arrays(np.asarray(floats)[None]).resize(*size))
    assert (
        distance(resized, np.asarray(floats.resize(size[::-1], Image.Resampling.BILINEAR))) < 1e-3
    )


def test_the_usual_steps_for_evaluation(tmp_path):
    for k, size in enumerate([(20, 30), (41, 20)]):
        picture(*size).save(tmp_path / f"{k}.png")
    shorter = from_images(tmp_path).resize(10)
    wide, tall = images_of(shorter)
    assert (wide.shape, tall.shape) == ((3, 10, 15), (3, 20, 10))
    mean, deviation = np.array([0.4, 0.5, 0.6]), np.array([0.2, 0.3, 0.1])
    (batch,) = images_of(shorter.centre_crop(8, 9).normalise(mean, deviation).batch(2))
    crops = np.array([wide[:, 1:9, 3:12], tall[:, 6:14, :9]])
    assert batch.dtype == "f4"
    assert distance(batch, (crops / 255 - mean[:, None, None]) / deviation[:, None, None]) < 1e-5
    with fails(aj.ShapeError, r"not u8\[3, \?, \?\]; resize or crop"):
        shorter.batch(2)
    with fails(aj.ShapeError, "resize or crop"):
        aj.jit(lambda: Loader(shorter).next())()
    with pytest.raises(aj.ShapeError, match=r"1\.png has 20 by 10 pixels, too few"):
        images_of(shorter.centre_crop(8, 12))


def test_random_crops_and_flips_take_every_form():
    image = np.arange(1.0, 7).reshape(2, 3)
    seen = images_of(from_arrays(image[None]).repeat(500).random_crop(2, 2, 2).random_flip())
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2), (2, 2)).reshape(-1, 2, 2)
    expected = {crop[:, ::step].tobytes() for crop in windows for step in (1, -1)}
    assert {crop.tobytes() for crop in seen} == expected


def test_random_resized_crops_keep_to_their_ranges():
    places = np.mgrid[:200, :300].astype("f4")[None]
    crops = from_arrays(places).repeat(100).random_resized_crop(300, 300, (0.2, 0.4), (1, 2))
    heights, widths = np.transpose([np.ptp(crop, axis=(1, 2)) + 1 for crop in images_of(crops)])
    for values, (least, most) in [
        (heights * widths / 60000, (0.2, 0.4)),
        (widths / heights, (1, 2)),
    ]:
        assert (values.min(), values.max()) == pytest.approx((least, most), rel=0.08)


def test_mistakes():
    images = from_arrays(np.zeros((2, 8, 8, 3), "u1"))
    with fails(aj.ShapeError, "whose channels come first"):
        images.normalise([1, 2, 3], 1)
    with fails(ValueError, "the second positive"):
        images.normalise(0, 0)
    with fails(ValueError, "put it before batch"):
        images.batch(2).random_flip()
    with fails(ValueError, "the width is 30000"):
        images.resize(30000, 30000)
    with fails(ValueError, "scale at most 1"):
        images.random_resized_crop(4, 4, (2, 1))
    with fails(TypeError, "takes u8 or f32"):
        from_arrays(np.zeros((2, 8, 8))).resize(4)
