import collections
import dataclasses
import json
import os
import resource
import signal
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import adjoin as aj
from support.checks import fails, sample

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
ARRAYS = {code: (20 * abs(sample(2, 3, 4))).astype(code) for code in TYPES}
ARRAYS |= {"scalar": np.array(1.5), "empty": np.zeros((3, 0), "f4"), 'é/"\n': np.arange(3)}
each_format = pytest.mark.parametrize("name", ["a.safetensors", "a.npz"])


def assert_same(loaded, expected):
    assert sorted(loaded) == sorted(expected)
    for name, array in expected.items():
        native = np.asarray(array, array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(np.asarray(loaded[name]), native, strict=True)


def write_safetensors(path, header, data=b""):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


@each_format
@pytest.mark.parametrize("arrays", [ARRAYS, {}])
def test_round_trip(tmp_path, name, arrays):
    aj.save(tmp_path / name, arrays)
    assert_same(aj.load(tmp_path / name), arrays)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_numpy_reads_ours(tmp_path):
    for arrays in (ARRAYS, {}):
        aj.save(tmp_path / "a.npz", arrays)
        with np.load(tmp_path / "a.npz") as loaded:
            assert_same(loaded, arrays)
    for array in [*ARRAYS.values(), sample(3, 4).T, sample(6)[::2]]:
        aj.save(tmp_path / "a.NPY", array)
        assert_same({0: np.load(tmp_path / "a.NPY")}, {0: array})


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("endian", "<>")
def test_reads_any_npy(tmp_path, version, order, endian):
    for array in ARRAYS.values():
        with (tmp_path / "a").open("wb") as file:
            stored = array.astype(array.dtype.newbyteorder(endian), order=order)
            np.lib.format.write_array(file, stored, version)
        assert_same({0: aj.load(tmp_path / "a")}, {0: array})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64_limit", [zipfile.ZIP64_LIMIT, 10])
def test_reads_any_npz(tmp_path, monkeypatch, save, zip64_limit):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_limit)
    arrays = ARRAYS | {"long": sample(50000), "columns": sample(3, 5).T.astype(">f4")}
    save(tmp_path / "a.npz", **arrays)
    assert_same(aj.load(tmp_path / "a.npz"), arrays)


def test_agrees_with_the_safetensors_package(tmp_path, oracle):
    peer = oracle("safetensors.numpy")
    aj.save(tmp_path / "ours.safetensors", ARRAYS, {"a": "b"})
    assert_same(peer.load_file(tmp_path / "ours.safetensors"), ARRAYS)
    peer.save_file(ARRAYS, tmp_path / "theirs.bin", {"format": "np"})
    assert_same(aj.load(tmp_path / "theirs.bin"), ARRAYS)
    assert aj.load_metadata(tmp_path / "theirs.bin") == {"format": "np"}


def test_bfloat16_and_metadata(tmp_path):
    entry = {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}
    path = write_safetensors(tmp_path / "a.safetensors", {"x": entry}, b"\xc0\x3f\x00\xc0")
    x = aj.load(path)["x"]
    assert (x.dtype, x.tolist()) == (aj.bfloat16, [1.5, -2])
    notes = {"note": 'a "b"\\\n\0é', "": ""}
    aj.save(path, {"x": x}, notes)
    assert path.read_bytes().endswith(b"\xc0\x3f\x00\xc0")
    assert aj.load_metadata(path) == notes
    with fails(TypeError, "no bf16; save to .safetensors"):
        aj.save(tmp_path / "a.npy", x)
    with fails(ValueError, "no metadata"):
        aj.save(tmp_path / "a.npz", {}, notes)


@dataclasses.dataclass
class Layer:
    weight: object
    name: str = dataclasses.field(default="dense", metadata={"static": True})
    bias: object = None


@each_format
def test_trees_go_by_name(tmp_path, name):
    def model(x):
        return {
            "layers": [Layer(x), Layer(2 * x, bias=x[0])],
            "state": aj.optim.State(aj.asarray(3), (collections.OrderedDict(b=x, a=-x),)),
            "more": collections.defaultdict(list, {7: 0.5}),
        }

    saved = model(aj.asarray(sample(2, 3)))
    aj.save(tmp_path / name, saved)
    assert list(aj.load(tmp_path / name)) == [
        "layers.0.weight", "layers.1.bias", "layers.1.weight", "more.7", "state.moments.0.a",
        "state.moments.0.b", "state.step",
    ]  # fmt: skip
    loaded = aj.load(tmp_path / name, like=model(aj.zeros((2, 3))))
    assert all(aj.tree.leaves(aj.tree.map(np.array_equal, loaded, saved)))
    assert loaded["more"][7].weak_type


def test_a_tree_must_match_its_file(tmp_path):
    path, x = tmp_path / "a.safetensors", np.ones(2)
    aj.save(path, {"a": x, "b": x})
    with fails(ValueError, 'no array named "c"'):
        aj.load(path, {"a": x, "c": x})
    with fails(ValueError, '"b" that the tree lacks'):
        aj.load(path, {"a": x})
    with fails(aj.ShapeError, r'"b" as f64\[2\], and the tree has it as f64\[3\]'):
        aj.load(path, {"a": x, "b": aj.ShapeDtypeStruct((3,), float)})
    with fails(TypeError, r"has it as f32\[2\]"):
        aj.load(path, {"a": x, "b": x.astype("f4")})
    with fails(ValueError, "two leaves have it"):
        aj.save(path, {"a.b": x, "a": {"b": x}})
    with fails(ValueError, "holds one array"):
        aj.save(tmp_path / "a.npy", [x])
    with fails(ValueError, "does not name a format"):
        aj.save(tmp_path / "a.pt", x)
    with fails(aj.TraceError, "data to save"):
        aj.jit(lambda x: aj.save(path, x))(x)


@pytest.mark.parametrize("name", ["a.safetensors", "a.npz", "packed.npz", "a.npy"])
def test_damage_is_an_error_that_names_the_file(tmp_path, name):
    path, x = tmp_path / name, np.arange(6.0).reshape(2, 3)
    np.savez_compressed(path, array=x) if name == "packed.npz" else aj.save(path, x)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(aj.ValueError, match=name):
            aj.load(path)
    # Only zip has a checksum, so in the others a changed element is just another number.
    for at in range(len(whole) - (0 if name.endswith("npz") else x.nbytes)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x90]) + whole[at + 1 :])
        try:
            assert aj.load(path, like=x).tolist() == x.tolist()
        except aj.ValueError as error:
            assert name in str(error)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(2, np.clongdouble), "<c32"),
        (np.array(["a"]), "<U1"),
        (np.array([None]), "pickled"),
        (np.zeros(2, "f4,i4"), "records"),
        (np.zeros(2, "V2"), "bfloat16"),
    ],
)
def test_other_element_types(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with fails(ValueError, cause):
        aj.load(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dtype": "F8_E4M3"}, "which Adjoin lacks"),
        ({"shape": [2**62, 2**62]}, "no array can have"),
        ({"shape": [-1]}, "no array can have"),
        ({"shape": [2**40], "data_offsets": [0, 2**40]}, "ends after"),
        ({"shape": [1.0]}, "header is damaged"),
        ({"shape": [1] * 65}, "64 is the limit"),
        ({"data_offsets": [0, 2]}, "do not fit"),
        ({"data_offsets": [1, 2]}, "gap"),
    ],
)
def test_bad_safetensors_headers(tmp_path, change, cause):
    entry = {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]} | change
    with fails(ValueError, cause):
        aj.load(write_safetensors(tmp_path / "a.safetensors", {"x": entry}, b"\0"))


def test_other_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", "")
    with fails(ValueError, "torch.save"):
        aj.load(tmp_path / "model.pt")
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "missing", tmp_path, tmp_path / "pipe"):
        with fails(OSError, f"cannot read {path}"):
            aj.load(path)
    with fails(aj.FileError, "cannot write"):
        aj.save(tmp_path / "missing/a.npy", 1.0)
    with fails(TypeError, "expected a path"):
        aj.save(np.ones(1), "a.npy")


@pytest.mark.parametrize("name", ["a.safetensors", "a.npz", "a.npy"])
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    aj.save(tmp_path / name, np.ones(2))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, before[1]))
    try:
        with fails(aj.FileError, "make room"):
            aj.save(tmp_path / name, np.zeros(10000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert aj.load(tmp_path / name, np.zeros(2)).tolist() == [1, 1]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_kill_during_the_write_leaves_the_old_file(tmp_path):
    aj.save(tmp_path / "a.safetensors", np.ones(2))
    program = """
import resource, signal, sys, numpy, adjoin
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
adjoin.save(sys.argv[1], numpy.zeros(10000))
"""
    assert (
        subprocess.call([sys.executable, "-c", program, tmp_path / "a.safetensors"])
        == -signal.SIGXFSZ
    )
    assert aj.load(tmp_path / "a.safetensors")["array"].tolist() == [1, 1]


def test_saving_keeps_links_and_permissions(tmp_path):
    aj.save(tmp_path / "a.npy", 1)
    (tmp_path / "a.npy").chmod(0o600)
    (tmp_path / "link.npy").symlink_to("a.npy")
    aj.save(tmp_path / "link.npy", 2)
    assert aj.load(tmp_path / "a.npy") == 2
    assert (tmp_path / "a.npy").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("odd", [np.array(["cat"]), np.array([None]), np.zeros(1, "f4,i4")])
def test_the_member_that_cannot_be_read_is_named(tmp_path, odd):
    np.savez(tmp_path / "a.npz", x=np.ones(2), labels=odd)
    with fails(ValueError, r'a\.npz: the member "labels\.npy": '):
        aj.load(tmp_path / "a.npz")
