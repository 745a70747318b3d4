"""bench-verify on the small tier of tetration's contract, beside the loops that it replaces."""

import json
import tempfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import tet
import zarr

from bench.harness import clocked, compare, timed, tool

COUNT, CHUNK = 1 << 27, 1 << 24
CASE = {"element_count": COUNT, "mean": 0.5, "mean_tolerance": 0.001}


def fill(array, seed):
    rng = np.random.default_rng(seed)
    for start in range(0, COUNT, CHUNK):
        array[start : start + CHUNK] = rng.random(CHUNK, dtype=np.float32)


def check_mean(array):
    total = sum(array[at : at + CHUNK].sum(dtype=np.float64) for at in range(0, COUNT, CHUNK))
    assert abs(total / COUNT - 0.5) < 0.001


def h5(path):
    with h5py.File(path, "w") as file:
        fill(file.create_dataset("data", (COUNT,), "f4", chunks=(CHUNK,)), 21)

    def loop():
        with h5py.File(path) as file:
            check_mean(file["data"])

    return "h5py", loop


def netcdf(path):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("i", COUNT)
        fill(file.createVariable("data", "f4", ("i",), chunksizes=(CHUNK,)), 22)

    def loop():
        with netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(False)  # the faster way
            check_mean(file["data"])

    return "netCDF4", loop


def zarr3(path):
    group = zarr.open_group(path, mode="w")
    fill(group.create_array("data", shape=COUNT, dtype="f4", chunks=(CHUNK,), compressors=None), 23)
    return "zarr-python", lambda: check_mean(zarr.open_group(path, mode="r")["data"])


def tetration(path):
    values = np.empty(COUNT, "f4")
    fill(values, 21)
    tet.write_dataset(str(path), "data", values, chunk_shape=[CHUNK])
    return "tet-py", lambda: tet.open(str(path)).mean("data")


def main():
    for write in (h5, netcdf, zarr3, tetration):
        with tempfile.TemporaryDirectory() as folder:
            path, spec = Path(folder, "workload"), Path(folder, "spec.json")
            spec.write_text(json.dumps({"schema_version": 1, "cases": {"small": CASE}}))
            peer, loop = write(path)
            ours = timed(tool("bench-verify"), spec, f"small={path}")
            title = f"mean of 512 MiB of {write.__name__}: our whole process, their loop alone"
            compare(title, {"lamina": ours, peer: clocked(loop)}, work=COUNT * 4e-9, unit="GB/s")
