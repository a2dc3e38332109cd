"""A small model for each differentiable op, with what NumPy gives for it.

A tuple is the shape of a float input, all of whose sizes are dynamic. Anything else is a weight.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal, special


@dataclass
class Case:
    nodes: str
    expected: object
    operands: dict = field(default_factory=lambda: {"x": (3, 4)})
    opset: int = 22

    @property
    def name(self):
        return self.nodes.split("=")[1].split("<")[0].split("(")[0].strip()


def case(nodes, expected, opset=22, **operands):
    return Case(nodes, expected, operands or {"x": (3, 4)}, opset)


def standard(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def windows(x):
    """Of 2x2, with stride 2."""
    return sliding_window_view(x, (2, 2), (2, 3))[:, :, ::2, ::2]


def with_item(x, index, values):
    result = x.copy()
    result[index] = values
    return result


def attention(q, k, v):
    return special.softmax(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]), -1) @ v


def recur(step, x, width, states=1):
    state, outputs = [np.zeros((x.shape[1], width))] * states, []
    for row in x:
        state = step(row, *state)
        outputs.append(state[0])
    return np.array(outputs)[:, None]


def gru(x, w, r):
    def step(row, h):
        (a, b, c), (u, v, t) = np.split(row @ w[0].T, 3, 1), np.split(r[0], 3)
        update, reset = special.expit(a + h @ u.T), special.expit(b + h @ v.T)
        return [(1 - update) * np.tanh(c + (reset * h) @ t.T) + update * h]

    return recur(step, x, 2)


def lstm(x, w, r):
    def step(row, h, c):
        i, o, f, g = np.split(row @ w[0].T + h @ r[0].T, 4, 1)
        cell = special.expit(f) * c + special.expit(i) * np.tanh(g)
        return [special.expit(o) * np.tanh(cell), cell]

    return recur(step, x, 2, states=2)


def parts(z):
    return np.stack([z.real, z.imag], -1)


def bilinear(image, rows, columns):
    return ndimage.map_coordinates(
        image, np.broadcast_arrays(rows, columns), order=1, mode="nearest"
    )


def rotated(x, cos, sin):
    (a, b), c, s = np.split(x, 2, -1), cos[:, None], sin[:, None]
    return np.concatenate([a * c - b * s, a * s + b * c], -1)


# The inputs lie between -0.9 and 0.9, or above 0.1 if named p, or above 1.1 if named g.
UNARY = {
    "Identity": lambda x: x, "Neg": np.negative, "Abs": np.abs, "Exp": np.exp, "Erf": special.erf,
    "Sin": np.sin, "Cos": np.cos, "Tan": np.tan, "Asin": np.arcsin, "Acos": np.arccos,
    "Atan": np.arctan, "Sinh": np.sinh, "Cosh": np.cosh, "Tanh": np.tanh, "Asinh": np.arcsinh,
    "Atanh": np.arctanh, "Sigmoid": special.expit, "Transpose": np.transpose, "Trilu": np.triu,
    "Relu": lambda x: np.maximum(x, 0), "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)), "Elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "LeakyRelu<alpha = 0.25>": lambda x: np.maximum(x, x / 4),
    "ThresholdedRelu<alpha = 0.25>": lambda x: x * (x > 0.25),
    "HardSigmoid<alpha = 1.0>": lambda x: np.clip(x + 0.5, 0, 1),
    "HardSwish": lambda x: x * (x / 6 + 0.5), "Gelu": lambda x: x * special.ndtr(x),
    "Selu<alpha = 2.0, gamma = 3.0>": lambda x: 3 * np.where(x > 0, x, 2 * np.expm1(x)),
    "Celu<alpha = 2.0>": lambda x: np.where(x > 0, x, 2 * np.expm1(x / 2)),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)), "Shrink": lambda x: x * (abs(x) > 0.5),
    "Cast<to = 1>": lambda x: x, "Dropout": lambda x: x, "OptionalGetElement": lambda x: x,
    "Flatten<axis = 0>": lambda x: x.reshape(1, -1), "ReduceSum<keepdims = 0>": np.sum,
    "ReduceProd<keepdims = 0>": np.prod, "ReduceMean<keepdims = 0>": np.mean,
    "ReduceMax<keepdims = 0>": np.max, "ReduceMin<keepdims = 0>": np.min,
    "ReduceL1<keepdims = 0>": lambda x: abs(x).sum(), "ReduceL2<keepdims = 0>": np.linalg.norm,
    "ReduceSumSquare<keepdims = 0>": lambda x: (x**2).sum(),
    "ReduceLogSumExp<keepdims = 0>": special.logsumexp, "Unique": np.unique,
    "Softmax": lambda x: special.softmax(x, -1), "LogSoftmax": lambda x: special.log_softmax(x, -1),
    "LpNormalization": lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
    'Einsum<equation = "ij -> j">': lambda x: x.sum(0),
    "MeanVarianceNormalization<axes = [0]>": lambda x: (x - x.mean(0)) / x.std(0),
}  # fmt: skip
POSITIVE = {
    "Sqrt": np.sqrt, "Log": np.log, "Reciprocal": np.reciprocal,
    "ReduceLogSum<keepdims = 0>": lambda p: np.log(p.sum()),
}  # fmt: skip
BINARY = {
    "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Sum": np.add,
    "Min": np.minimum, "Max": np.maximum, "Mean": lambda x, p: (x + p) / 2, "MatMul": np.matmul,
    "Mod<fmod = 1>": np.fmod, "PRelu": lambda x, p: np.where(x > 0, x, p * x),
    "CastLike": lambda x, p: x,
}  # fmt: skip
IMAGE = {
    "MaxPool<kernel_shape = [2, 2], strides = [2, 2]>": lambda x: windows(x).max((4, 5)),
    "AveragePool<kernel_shape = [2, 2], strides = [2, 2]>": lambda x: windows(x).mean((4, 5)),
    "LpPool<kernel_shape = [2, 2], strides = [2, 2]>":
        lambda x: np.linalg.norm(windows(x), axis=(4, 5)),
    "GlobalMaxPool": lambda x: x.max((2, 3), keepdims=True),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "GlobalLpPool": lambda x: np.linalg.norm(x, axis=(2, 3), keepdims=True),
    "LRN<size = 3, alpha = 3.0, beta = 0.5>":
        lambda x: x / np.sqrt(1 + ndimage.convolve1d(x**2, np.ones(3), 1, mode="constant")),
    "SpaceToDepth<blocksize = 2>":
        lambda x: windows(x).transpose(0, 4, 5, 1, 2, 3).reshape(2, 16, 2, 2),
    'DepthToSpace<blocksize = 2, mode = "CRD">':
        lambda x: x.reshape(2, 2, 2, 4, 4).transpose(0, 3, 1, 4, 2).reshape(2, 1, 8, 8),
    "Det": np.linalg.det,
}  # fmt: skip

X = {"x": (3, 4)}
CHANNELS = {"x": (2, 4, 3), "s": (4,), "b": (4,)}
STEPS = np.arange(4) / 2 - 0.25
CASES = [
    *(case(f"y = {op}(x)", f) for op, f in UNARY.items()),
    *(case(f"y = {op}(p)", f, p=(3, 4)) for op, f in POSITIVE.items()),
    *(case(f"y = {op}(x, p)", f, **X, p=(4,)) for op, f in BINARY.items()),
    *(case(f"y = {op}(x)", f, x=(2, 4, 4, 4)) for op, f in IMAGE.items()),
    case("y = Acosh(g)", np.arccosh, g=(3,)),
    case("y = Swish(x)", lambda x: x * special.expit(x), 24),
    case("y = Pow(p, x)", np.power, p=(3, 4), x=(4,)),
    case("y = Clip(x, a, b)", lambda x: x.clip(-0.25, 0.5), **X, a=-0.25, b=0.5),
    case(
        "y = Where(c, x, p)",
        lambda x, p: np.where([1, 0], x, p), c=[True, False], x=(2,), p=(2,),
    ),
    case("y = DequantizeLinear(q, x)", lambda x: [3, -4] * x, q=np.int8([3, -4]), x=()),
    case("y = OneHot(i, n, x)", lambda x: x[[[0, 1], [1, 0]]], i=[1, -2], n=2, x=(2,)),
    case("y = CumSum<reverse = 1>(x, a)", lambda x: x[::-1].cumsum(0)[::-1], **X, a=0),
    case("y = CumProd(x, a)", lambda x: x.cumprod(1), 26, **X, a=1),
    # Layout and indexing.
    case("y = Reshape(x, s)", lambda x: x.reshape(3, 2, 2), **X, s=[0, -1, 2]),
    case("y = Squeeze(x, a)", lambda x: x[:, 0], x=(3, 1), a=[-1]),
    case("y = Unsqueeze(x, a)", lambda x: x[None, :, :, None], **X, a=[-1, 0]),
    case("y = Expand(x, s)", lambda x: np.stack([x, x]), **X, s=[2, 1, 1]),
    case("y = Tile(x, s)", lambda x: np.tile(x, (2, 3)), **X, s=[2, 3]),
    case("y = Concat<axis = 1>(x, p)", lambda x, p: np.hstack([x, p]), **X, p=(3, 2)),
    case("a, y = Split<num_outputs = 2>(x)", lambda x: x[2:]),
    case("y = Slice(x, a, b, c, d)", lambda x: x[:, :0:-2], **X, a=[-1], b=[0], c=[1], d=[-2]),
    case("y = Pad(x, s)", lambda x: np.pad(x[1:], ((0, 0), (2, 1))), **X, s=[-1, 2, 0, 1]),
    case("y = CenterCropPad(x, s)", lambda x: np.pad(x[:, 1:3], ((1, 1), (0, 0))), **X, s=[5, 2]),
    case("y = Gather(x, i)", lambda x: x[[2, 0, 2]], **X, i=[-1, 0, 2]),
    case("y = GatherElements(x, i)", lambda x: x[[[2, 0]], [0, 1]], **X, i=[[2, 0]]),
    case("y = GatherND(x, i)", lambda x: x[[0, 2], [3, 1]], **X, i=[[0, 3], [2, 1]]),
    case("y = Compress<axis = 0>(x, c)", lambda x: x[[0, 2]], **X, c=[True, False, True]),
    case("y, i = TopK(x, k)", lambda x: -np.sort(-x)[:, :2], **X, k=[2]),
    case(
        "y = ReverseSequence(x, n)",
        lambda x: x[[[1, 2], [0, 1], [2, 0]], [0, 1]], x=(3, 2), n=[2, 3],
    ),
    case("y = ScatterND(x, i, p)", lambda x, p: with_item(x, [1], p), **X, i=[[1]], p=(1, 4)),
    *(
        case(
            f"y = {op}(x, i, p)",
            lambda x, p: with_item(x, ([2, 0], [0, 1]), p[0]), opset, **X, i=[[2, 0]], p=(1, 2),
        )
        for op, opset in (("Scatter", 10), ("ScatterElements", 22))
    ),
    case(
        "y = TensorScatter(x, p, i)",
        lambda x, p: with_item(x, (0, [1]), p), 24, x=(1, 3, 2), p=(1, 1, 2), i=[1],
    ),
    case("s = SplitToSequence(x) y = SequenceAt(s, i)", lambda x: x[2:], **X, i=-1),
    case(
        "a = SequenceConstruct(x, x) b = SequenceInsert(a, p, i) c = SequenceErase(b)"
        " y = ConcatFromSequence<axis = 0>(c)",
        lambda x, p: np.vstack([p, x]), **X, p=(2, 4), i=0,
    ),
    # Layers.
    case(
        "y = Gemm<alpha = 2.0, transA = 1>(x, p, b)",
        lambda x, p, b: 2 * x.T @ p + b, **X, p=(3, 2), b=(2,),
    ),
    case(
        'y = Conv<auto_pad = "SAME_UPPER">(x, w)',
        lambda x, w: signal.correlate(x, w, "full")[:, 1:2, 1:-1, 1:],
        x=(1, 2, 4, 4), w=(1, 2, 3, 2),
    ),
    case("y = ConvTranspose(x, w)", signal.convolve, x=(1, 1, 3, 3), w=(1, 1, 2, 2)),
    case(
        "y = MaxUnpool<kernel_shape = [2], strides = [2]>(x, i)",
        lambda x: with_item(np.zeros((1, 1, 4)), (0, 0, [1, 2]), x), x=(1, 1, 2), i=[[[1, 2]]],
    ),
    case(
        "y = Col2Im(x, s, b)",
        lambda x: (np.pad(x[0, 0], (0, 1)) + np.pad(x[0, 1], (1, 0)))[None, None, None],
        x=(1, 2, 3), s=[1, 4], b=[1, 2],
    ),
    case("y = LayerNormalization<axis = 1>(x, s)", lambda x, s: standard(x, 1) * s, **X, s=(4,)),
    case(
        "y = RMSNormalization(x, s)",
        lambda x, s: x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-5) * s, 23, **X, s=(4,),
    ),
    case(
        "y = InstanceNormalization(x, s, b)",
        lambda x, s, b: standard(x, 2) * s[:, None] + b[:, None], **CHANNELS,
    ),
    case(
        "y = GroupNormalization<num_groups = 1>(x, s, b)",
        lambda x, s, b: standard(x, (1, 2)) * s[:, None] + b[:, None], **CHANNELS,
    ),
    case(
        "y, m, v = BatchNormalization<training_mode = 1>(x, s, b, b, p)",
        lambda x, s, b, p: standard(x, (0, 2)) * s[:, None] + b[:, None], **CHANNELS, p=(4,),
    ),
    case("y = Attention(q, k, v)", attention, 23, q=(2, 1, 3, 4), k=(2, 1, 5, 4), v=(2, 1, 5, 2)),
    case(
        'y, s = LinearAttention<q_num_heads = 1, kv_num_heads = 1, update_rule = "linear">'
        "(q, k, v)",
        lambda q, k, v: np.tril(q @ k.swapaxes(1, 2)) @ v / 2,
        27, q=(2, 3, 4), k=(2, 3, 4), v=(2, 3, 2),
    ),
    case(
        "y, s = CausalConvWithState(x, w)",
        lambda x, w: signal.correlate(x, w)[..., :4], 27, x=(2, 1, 4), w=(1, 1, 3),
    ),
    case("y = RotaryEmbedding(x, c, s)", rotated, 23, x=(1, 2, 3, 4), c=(1, 3, 2), s=(1, 3, 2)),
    case(
        "y = NegativeLogLikelihoodLoss(x, i)",
        lambda x: -x[[0, 1, 2], [3, 0, 1]].mean(), **X, i=[3, 0, 1],
    ),
    case(
        "y = SoftmaxCrossEntropyLoss(x, i)",
        lambda x: -special.log_softmax(x, 1)[[0, 1, 2], [3, 0, 1]].mean(), **X, i=[3, 0, 1],
    ),
    case(
        "y = RNN<hidden_size = 2>(x, w, r)",
        lambda x, w, r: recur(lambda row, h: [np.tanh(row @ w[0].T + h @ r[0].T)], x, 2),
        x=(3, 2, 4), w=(1, 2, 4), r=(1, 2, 2),
    ),
    case("y = GRU<hidden_size = 2>(x, w, r)", gru, x=(3, 2, 4), w=(1, 6, 4), r=(1, 6, 2)),
    case("y = LSTM<hidden_size = 2>(x, w, r)", lstm, x=(3, 2, 4), w=(1, 8, 4), r=(1, 8, 2)),
    # Signals and sampling.
    case("y = DFT(x)", lambda x: parts(np.fft.fft(x[..., 0] + 1j * x[..., 1])), x=(2, 5, 2)),
    case(
        "y = STFT(x, n, w)",
        lambda x, w: parts(np.fft.rfft(sliding_window_view(x[..., 0], 4, 1)[:, ::2] * w)),
        x=(1, 8, 1), n=2, w=(4,),
    ),
    case("y = Upsample<scales = [1.0, 2.0]>(x)", lambda x: x.repeat(2, 1), 7),
    case(
        'y = Upsample<mode = "linear">(x, s)',
        lambda x: np.interp(np.arange(6) / 2, range(3), x),
        9,
        x=(3,),
        s=[2.0],
    ),
    case("y = Resize(x, s)", lambda x: x[[0, 2]], 10, x=(4,), s=[0.6]),
    case(
        'y = Resize<mode = "linear">(x, "", s)',
        lambda x: bilinear(x, STEPS[:, None], STEPS), x=(2, 2), s=[2.0, 2.0],
    ),
    case(
        "y = GridSample<align_corners = 1>(x, at)",
        lambda x, at: bilinear(x[0, 0], at[..., 1] + 1, (at[..., 0] + 1) * 1.5)[None],
        x=(1, 1, 3, 4), at=(1, 2, 3, 2),
    ),
    case(
        "y = AffineGrid<align_corners = 1>(x, s)",
        lambda x: np.array([[[[-1, -1, 1], [1, -1, 1]], [[-1, 1, 1], [1, 1, 1]]]]) @ x[0].T,
        x=(1, 2, 3), s=[1, 1, 2, 2],
    ),
    case(
        "y = RoiAlign(x, box, i)",
        lambda x: x[:, :, 1:3, 0:2].mean((2, 3), keepdims=True),
        x=(1, 2, 4, 4), box=[[0.0, 1.0, 2.0, 3.0]], i=[0],
    ),
    # Control.
    case(
        "y = If(c) <then_branch = yes () => (float[] a) { a = Sin(x) },"
        " else_branch = no () => (float[] b) { b = Cos(x) }>",
        np.cos, **X, c=False,
    ),
    case(
        'y = Loop(n, "", x) <body = step (int64 i, bool go, float[] a) => (bool on, float[] b)'
        " { on = Identity(go) b = Mul(a, x) }>",
        lambda x: x**4, **X, n=3,
    ),
    case(
        "last, y = Scan(p, x) <num_scan_inputs = 1, body = step (float[] a, float[] row)"
        " => (float[] b, float[] out) { b = Mul(a, row) out = Neg(b) }>",
        lambda p, x: -p * x.cumprod(0), p=(4,), **X,
    ),
]  # fmt: skip
