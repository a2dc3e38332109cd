"""Counts the elements that IR computes or moves, from its text. Loops must have constant bounds."""

import math
import re

import adjoin as aj

DEFINITION = re.compile(r"(%\w+): (?:\w+ )?\w+(?:\[([\d, ]*)\])?")
OP = re.compile(r"(?:(.*?) = )?(\w+) ?(.*)")
#: These only name memory.
FREE = {"alloc", "result", "release", "reshape", "const", "yield", "return", "acc_close"}


class Counter:
    def __init__(self, text):
        self.functions = dict(re.findall(r"^func (@[^(]+)(.*?)^}", text, re.MULTILINE | re.DOTALL))

    def function(self, name):
        header, *lines = self.functions[name].splitlines()
        return Body(self, header).block(iter(lines))


class Body:
    def __init__(self, counter, header):
        self.counter = counter
        self.shapes = {}
        #: The most that each integer can be.
        self.bounds = {}
        self.buffers = set()
        self.define(header)

    def define(self, text):
        found = DEFINITION.findall(text)
        self.buffers.update(re.findall(r"(%\w+): buffer", text))
        for name, dims in found:
            self.shapes[name] = [int(size) for size in dims.split(",") if size]
        return [name for name, _ in found]

    def size(self, name):
        return math.prod(self.shapes.get(name, []))

    def bound(self, operand):
        return int(operand) if operand.lstrip("-").isdigit() else self.bounds.get(operand, math.inf)

    def block(self, lines):
        work = 0
        for line in lines:
            if line.strip() == "} {":
                return max(work, self.block(lines))
            if line.strip().startswith("}"):
                break
            defined, name, rest = OP.match(line.strip()).groups()
            operands = re.split(r"[ ,]+", re.split(r" ?[<({]| at ", rest)[0])
            results = self.define(defined or "")
            if name == "for":
                self.bounds[self.define(rest)[0]] = count = self.bound(operands[0])
                work += count * (1 + self.block(lines))
            elif name == "if":
                work += self.block(lines)
            else:
                work += self.op(name.removesuffix("_into"), operands, results)
        return work

    def op(self, name, operands, results):
        if name in ("add", "sub", "mul", "div", "min", "max", "rem"):
            a, b = map(self.bound, operands)
            of_two = {"add": a + b, "mul": a * b, "min": min(a, b), "max": max(a, b), "rem": b}
            self.bounds[results[0]] = of_two.get(name, a)
        sizes = [self.size(x) for x in results + operands]
        if name == "view" and results[0] in self.buffers:
            return 0
        if name == "call":
            return self.counter.function(operands[0])
        if name == "dot":
            return math.sqrt(math.prod(sizes[:3]))
        if name == "routine":
            return sizes[0] * self.shapes[(results + operands)[0]][-1]
        if name in ("reduce", "update", "acc_add"):
            return self.size(operands[name != "reduce"])
        return 0 if name in FREE else 1 if name == "index" else sizes[0] if results else 1


def count_work(text):
    counter = Counter(text)
    work = counter.function(next(iter(counter.functions)))
    assert math.isfinite(work), "a loop has no known bound"
    return work


def traced_work(f, *args):
    return count_work(aj.jit(f).ir(*args))


def planned_work(f, *args):
    return count_work(aj.jit(f).optimised_ir(*args))
