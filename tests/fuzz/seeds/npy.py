import numpy as np


def seeds():
    values = np.arange(24).reshape(2, 3, 4)
    for array in (values.astype("<f4"), values.astype(">i2"), values.T, values > 9, np.float16(1)):
        np.save("seed.npy", array)
        yield "seed.npy"
