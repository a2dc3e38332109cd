"""Prints the table of ops for docs/onnx.md: ./dev exec python scripts/onnx_coverage.py"""

from collections import defaultdict

from adjoin import _onnx

OLDEST_OPSET = 11
TITLES = {
    (2, True): "Differentiable",
    (1, True): "Differentiable, by ONNX's function body",
    (2, False): "No derivative",
    (1, False): "No derivative, by ONNX's function body",
    (0, False): "Not supported",
}


def table() -> str:
    groups: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for op, support, first_opset, is_differentiable in _onnx.coverage():
        since = f" ({first_opset})" if first_opset > OLDEST_OPSET else ""
        groups[support, is_differentiable].append(f"`{op}`{since}")
    rows = [
        f"| {title} | {len(groups[kind])} | {', '.join(groups[kind])} |"
        for kind, title in TITLES.items()
    ]
    return "\n".join(["| Support | Count | Ops |", "| --- | --- | --- |", *rows])


if __name__ == "__main__":
    print(table())
