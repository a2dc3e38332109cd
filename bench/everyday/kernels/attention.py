"""The parts of a transformer."""

from everyday.inputs import f32, weights
from everyday.kernel import Kernel
from everyday.libraries import Array, Library

HEADS = 4


def causal_attention(xp: Library, q: Array, k: Array, v: Array) -> Array:
    scores = q @ xp.swapaxes(k, -1, -2) / 8.0
    is_visible = xp.tril(xp.ones(scores.shape[-2:], bool))
    return xp.softmax(xp.where(is_visible, scores, -1e9), axis=-1) @ v


def multi_head_attention(xp: Library, x: Array, w: Array) -> Array:
    batch, tokens, width = x.shape
    q, k, v = (
        xp.transpose(part.reshape(batch, tokens, HEADS, width // HEADS), (0, 2, 1, 3))
        for part in xp.split(x @ w, 3, axis=-1)
    )
    return xp.transpose(causal_attention(xp, q, k, v), (0, 2, 1, 3)).reshape(x.shape)


def rotary_embedding(xp: Library, x: Array, angles: Array) -> Array:
    even, odd = x[..., ::2], x[..., 1::2]
    cos, sin = xp.cos(angles), xp.sin(angles)
    return xp.stack([even * cos - odd * sin, even * sin + odd * cos], -1).reshape(x.shape)


KERNELS = [
    Kernel("attention_2048", causal_attention, [f32(1, 2048, 64)] * 3),
    Kernel("attention_64x64", causal_attention, [f32(64, 64, 32)] * 3),
    Kernel("mha_batch1_128", multi_head_attention, [f32(1, 128, 128), weights(128, 384)]),
    Kernel("mha_batch2_128", multi_head_attention, [f32(2, 128, 128), weights(128, 384)]),
    Kernel("rope", rotary_embedding, [f32(8, 8, 128, 64), f32(128, 32)]),
]
