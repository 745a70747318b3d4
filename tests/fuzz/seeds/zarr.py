import contextlib
import tempfile

import numcodecs
import numpy as np
import zarr
from zarr import codecs

from limits import bombs


def seeds():
    values = np.arange(12, dtype="i2").reshape(3, 4)
    for number, options in enumerate(
        [
            {"zarr_format": 2, "order": "F", "compressors": {"id": "zlib"}},
            {"zarr_format": 2, "compressors": None, "filters": [numcodecs.Shuffle(2)]},
            {"compressors": codecs.BloscCodec(), "filters": codecs.TransposeCodec(order=(1, 0))},
            {"shards": (4, 4)},
        ]
    ):
        group = zarr.open_group(f"{number}.zarr", zarr_format=options.pop("zarr_format", 3))
        group.create_array("a", data=values, chunks=(2, 4), **options)
        yield f"{number}.zarr"

    # A bomb, and a step that is compressed twice.
    for size, codec_names in ((1 << 28, ["shuffle", "zstd"]), (1 << 17, ["zstd", "zstd"])):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            bombs.zarr(size, bombs.zstd(1 << 17), *codec_names)
            yield "z"
