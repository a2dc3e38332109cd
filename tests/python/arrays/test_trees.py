import collections
import dataclasses
import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

import adjoin as aj
from support.checks import Counted, assert_close, fails


class Pair(NamedTuple):
    first: object
    second: object


@dataclasses.dataclass(frozen=True, slots=True)
class Layer:
    weight: object
    activation: str = dataclasses.field(metadata={"static": True})

    def __post_init__(self):
        assert self.weight > 0


class Box:
    def __init__(self, value, label):
        self.value, self.label = value, label


aj.tree.register_node(Box, lambda box: ([box.value], box.label), lambda label, x: Box(*x, label))


def test_flatten_and_unflatten_are_inverses():
    tree = {
        "b": [1, None, (2,)],
        "a": Pair(3, Layer(4, "tanh")),
        "c": collections.OrderedDict(z=5, y=6),
        "d": collections.defaultdict(list, x="leaf"),
    }
    leaves, structure = aj.tree.flatten(tree)
    assert leaves == [3, 4, 1, 2, 5, 6, "leaf"]
    assert structure.num_leaves == 7
    rebuilt = aj.tree.unflatten(structure, leaves)
    assert rebuilt == tree and aj.tree.structure(rebuilt) == structure
    assert hash(aj.tree.structure(rebuilt)) == hash(structure)
    assert rebuilt["d"]["missing"] == []


def test_a_structure_prints_as_its_tree():
    structure = aj.tree.structure({"a": [1, None], "b": Pair((1,), Layer(1, "sin"))})
    assert repr(structure) == "Structure({'a': [*, None], 'b': Pair((*,), Layer[('sin',)](*))})"


def test_map_takes_deeper_trees_after_the_first():
    assert aj.tree.map(lambda a, b: a * b, [2, (1,)], [[0], (5,)]) == [[0, 0], (5,)]
    assert aj.tree.map(len, [[1, 2], [3]], is_leaf=lambda x: isinstance(x[0], int)) == [2, 1]
    assert aj.tree.reduce(max, {"a": 1, "b": (7, 3)}) == 7


def test_static_fields_are_part_of_the_signature():
    body = Counted(lambda layer: getattr(aj, layer.activation)(layer.weight))
    slope = aj.jit(aj.grad(body))
    gradients = [
        slope(Layer(w, name)) for w, name in [(2.0, "square"), (3.0, "square"), (1.0, "negative")]
    ]
    assert [(g.weight.item(), g.activation) for g in gradients] == [
        (4, "square"),
        (6, "square"),
        (-1, "negative"),
    ]
    assert body.calls == 2


def test_a_registered_class_is_a_tree(run):
    gradient = run(aj.grad(lambda box: box.value**2), Box(3.0, "metres"))
    assert gradient.label == "metres"
    assert_close(gradient.value, 6)


def test_bad_trees_are_errors():
    with fails(aj.TypeError, "differ in structure"):
        aj.tree.map(aj.add, {"a": 1}, {"b": 1})
    with fails(aj.ValueError, "2 leaves, but 1"):
        aj.tree.unflatten(aj.tree.structure((1, 2)), [1])
    with fails(aj.TypeError, "cannot be sorted"):
        aj.tree.leaves({1: 1, "a": 2})
    with fails(aj.ValueError, "already has its place"):
        aj.tree.register_node(Box, list, list)
    cycle = []
    cycle.append(cycle)
    with pytest.raises(RecursionError):
        aj.tree.leaves(cycle)


def test_a_tree_too_deep_for_a_small_stack_is_an_error():
    cycle = {}
    cycle["self"] = cycle
    deep = 1.0
    for _ in range(1200):
        deep = (deep,)
    structure = aj.tree.structure(deep)
    usual = threading.stack_size(128 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            for call in (aj.tree.leaves, cycle), (aj.jit(len), cycle), (structure.unflatten, [1.0]):
                assert isinstance(pool.submit(*call).exception(), RecursionError)
    finally:
        threading.stack_size(usual)


def test_an_attribute_that_hides_a_default_of_its_class_is_an_error():
    @dataclasses.dataclass
    class Model:
        weight: object
        training = True

        @functools.cached_property
        def doubled(self):
            return 2 * self.weight

    model = Model(3.0)
    assert model.doubled == 6
    assert aj.grad(lambda m: m.doubled)(model).weight == 2
    model.training = False
    with fails(aj.TypeError, "Model.training is set on this instance but is not a field"):
        aj.jit(lambda m: m.weight * m.training)(model)


def test_nor_can_a_named_tuple_hide_one():
    class Scaled(Pair):
        scale = 1.0

    pair = Scaled(1.0, 2.0)
    pair.scale = 5.0
    with fails(aj.TypeError, "Scaled.scale is set on this instance"):
        aj.tree.leaves(pair)
