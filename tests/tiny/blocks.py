"""Random weights as a file stores them: an array of bytes, with a row for each row of weights."""

import gguf
import numpy as np

FLOATS = ("f32", "f16", "bf16")
QUANTIZED = ("q8_0", "q4_0", "q4_1", "q5_0", "q5_1")  # gguf can quantize to these
# For the others we draw the bytes. Here a block has its f16 scale, and that of its minimums.
SCALES = {
    "q2_k": (80, 82),
    "q3_k": (108,),
    "q4_k": (0, 2),
    "q5_k": (0, 2),
    "q6_k": (208,),
    "iq4_nl": (0,),
    "iq4_xs": (0,),
}
KINDS = (*FLOATS, *QUANTIZED, *SCALES)


def ggml_type(kind):
    return gguf.GGMLQuantizationType[kind.upper()]


def sizes(kind):
    """The weights and the bytes of a block."""
    return gguf.GGML_QUANT_SIZES[ggml_type(kind)]


def encode(values, kind):
    values = np.ascontiguousarray(values, np.float32)
    return gguf.quantize(values, ggml_type(kind)).view(np.uint8)


def decode(data, kind):
    return gguf.dequantize(data, ggml_type(kind))


def with_scales(blocks, kind, scales):
    halves = blocks.copy().view(np.float16)
    for offset, scale in zip(SCALES[kind], scales, strict=True):
        halves[:, offset // 2] = scale
    return halves.view(np.uint8)


def random(rng, shape, kind, deviation):
    """Weights around zero."""
    if kind not in SCALES:
        return encode(rng.standard_normal(shape, np.float32) * deviation, kind)
    width, size = sizes(kind)
    count = np.prod(shape) // width
    blocks = rng.integers(0, 256, (count, size), np.uint8)

    def trial(*scales):
        return decode(with_scales(blocks, kind, scales), kind).astype(np.float64)

    scales = [rng.uniform(0.5, 1.5, count)]
    if len(SCALES[kind]) == 1:
        scales[0] *= rng.choice([-1, 1], count)
    else:
        scales.append(scales[0] * trial(1, 0).mean() / -trial(0, 1).mean())
    gain = deviation / trial(*scales).std()
    return with_scales(blocks, kind, [s * gain for s in scales]).reshape(*shape[:-1], -1)
