"""The compile cache, seen from outside: which files appear, and that results never change."""

import os
import subprocess
import sys

import numpy as np
import pytest

import adjoin as aj


@pytest.fixture
def entries(tmp_path, monkeypatch):
    """Gives the cache's files, each with what changes if it is written again."""
    monkeypatch.setenv("ADJOIN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("ADJOIN_VERIFY", raising=False)
    return lambda: {path: path.stat().st_ino for path in tmp_path.glob("cache/*/*")}


def scaled_sum(weights):
    return aj.jit(aj.grad(lambda x: aj.sum(aj.sin(x) * weights[1]) * aj.sum(weights**2)))


def expected_slope(weights, x):
    return np.cos(x) * weights[1] * np.sum(weights**2)


def test_the_same_program_is_found_again_and_other_constants_are_not(entries):
    x = np.linspace(0, 1, 50)
    weights = np.arange(100.0).reshape(2, 50)
    scaled_sum(aj.asarray(weights))(x)
    first = entries()
    assert len(first) == 1
    np.testing.assert_allclose(scaled_sum(aj.asarray(weights))(x), expected_slope(weights, x))
    assert entries() == first
    weights[0, 25] = -1
    np.testing.assert_allclose(scaled_sum(aj.asarray(weights))(x), expected_slope(weights, x))
    assert len(entries()) == 2


def test_donation_is_part_of_the_key_and_of_the_entry(entries):
    def address(x):
        return np.asarray(x).ctypes.data

    for donated in [(), (0,), (), (0,)]:
        x = aj.array(np.ones(100))
        before = address(x)
        y = aj.jit(lambda x: x.at[3].set(5), donate_argnums=donated)(x)
        assert (np.asarray(y).sum(), address(y) == before) == (104, bool(donated))
    assert len(entries()) == 2


def test_a_hit_has_the_callbacks_and_lines_of_its_own_program(entries):
    def reader(number):
        return aj.jit(lambda x, i: x[i] + aj.io_callback(lambda: number, 0.0))

    def same_reader(number):
        return aj.jit(lambda x, i: x[i] + aj.io_callback(lambda: number, 0.0))

    assert reader(1.0)(np.ones(9), 0) == 2
    first = entries()
    assert same_reader(5.0)(np.ones(9), 0) == 6
    with pytest.raises(IndexError, match=f":{same_reader.__code__.co_firstlineno + 1}: "):
        same_reader(5.0)(np.ones(9), 9)
    assert entries() == first


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-1], lambda data: data[:300] + b"\xcc" * 64 + data[364:]],
)
def test_a_damaged_entry_is_replaced(entries, damage):
    aj.jit(aj.sin)(1.0)
    [path] = entries()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert aj.jit(aj.sin)(0.0) == 0
    assert path.read_bytes() == whole


def test_it_can_be_switched_off_and_need_not_be_writable(entries, tmp_path, monkeypatch):
    monkeypatch.setenv("ADJOIN_CACHE_MB", "0")
    assert aj.jit(aj.cos)(0.0) == 1
    assert not entries()
    monkeypatch.setenv("ADJOIN_CACHE_MB", "lots")
    with pytest.raises(ValueError, match="ADJOIN_CACHE_MB"):
        aj.jit(aj.cos)(0.0)
    monkeypatch.delenv("ADJOIN_CACHE_MB")
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert aj.jit(aj.cos)(0.0) == 1


def test_it_stays_within_its_bound_and_removes_only_its_own_files(entries, tmp_path, monkeypatch):
    monkeypatch.setenv("ADJOIN_CACHE_MB", "1")
    for digit in "0123456789abcdef":
        (tmp_path / "cache" / digit).mkdir(parents=True)
        for name in ("old.adjoin-code", "notes.txt"):
            (tmp_path / "cache" / digit / name).write_bytes(bytes(1 << 16))
            os.utime(tmp_path / "cache" / digit / name, (0, 0))
    aj.jit(aj.exp)(0.0)
    names = [path.name for path in entries()]
    assert (len(names), names.count("old.adjoin-code"), names.count("notes.txt")) == (32, 15, 16)


def test_processes_share_it_at_the_same_time(entries):
    script = "import adjoin as aj; print([float(aj.jit(lambda x: x + n)(1.0)) for n in range(8)])"
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in "abc"]
    assert {run.communicate()[0].decode() for run in runs} == {f"{[n + 1.0 for n in range(8)]}\n"}
    assert len(entries()) == 8
