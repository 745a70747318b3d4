"""HDF5 and NetCDF files that h5py and netCDF4 wrote."""

import resource
import struct
import zlib
from pathlib import Path

import h5py
import netCDF4
import numpy as np

from arrays.check import TYPES, holds, load, main, random, run, same, unreadable

CHUNKED = {"chunks": (3, 4)}
LAYOUTS = {
    "chunked": CHUNKED,
    "group/deflated": CHUNKED | {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "scaled": CHUNKED | {"scaleoffset": 0},
    "scaled, deflated": CHUNKED | {"scaleoffset": 0, "compression": "gzip", "shuffle": True},
    "szip": {"chunks": (7, 9), "compression": "szip"},
    "growing": CHUNKED | {"maxshape": (7, None)},
}


def read_hdf5():
    for options in ({}, {"libver": ("v110", "v110"), "userblock_size": 1024}):
        with h5py.File("x.h5", "w", **options) as file:
            for dtype in TYPES if options else (">f8", ">i2"):
                file[dtype] = random(dtype, 7, 9)
            for name, layout in LAYOUTS.items():
                file.create_dataset(name, data=random(">i2", 7, 9) // 4, dtype="i4", **layout)
            file.create_dataset("sparse", (7, 9), ">f4", fillvalue=2.5, **CHUNKED)[4, 4] = 1
            file.create_dataset("unwritten", (3,), "i2", fillvalue=-3)
            file.create_dataset("large", data=random("u1", 1100, 2000), chunks=(1024, 1024))
            runs = np.repeat(random("i2", 2, 300), np.arange(300) % 40, 1)
            runs[1] = random("i2", runs.shape[1])  # which is stored without the filter
            file.create_dataset("lzf", data=runs, chunks=(1, 999), compression="lzf")
            file["scalar"], file["empty"] = 1.5, np.zeros((0, 2), "f4")
            arrays = {name: file[name][()] for name in [*file, *LAYOUTS] if name != "group"}
            file["words"], file["records"] = "text", np.zeros(2, "f4,i4")
        holds("x.h5", arrays)
    same(load("-", "chunked", input=Path("x.h5").read_bytes()), arrays["chunked"], "pipe")


def unwritten():
    """Such chunks cost nothing, however large."""
    with h5py.File("x.h5", "w") as file:
        huge = {"shape": (2**31,), "dtype": ">i2", "chunks": (2**30 - 1,), "compression": "gzip"}
        file.create_dataset("huge", fillvalue=-7, **huge)
        file.create_dataset("never", (9,), "i2", chunks=(3,), fillvalue=4, fill_time="never")[0] = 1
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**26, 2**26))}
    same(load("x.h5", "huge", "-s", "::1073741824", **limit), np.int16([-7, -7]), "huge")
    same(load("x.h5", "never", "-s", "3:"), np.zeros(6, "i2"), "never")


def read_netcdf():
    for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"):
        with netCDF4.Dataset("x.nc", "w", format=form) as file:
            for name, length in {"time": None, "y": 3, "x": 5}.items():
                file.createDimension(name, length)
            file.title = "odd"
            for dtype in ("i1", "f8"):
                file.createVariable(dtype, dtype, ("time", "x"))[:] = random(dtype, 4, 5)
            file.createVariable("x", "f4", ("x",))[:] = random("f4", 5)
            summed = file.createVariable("y", "i4", ("x", "y"), zlib=True, fletcher32=True)
            summed[:] = random("i4", 5, 3)
            file.createVariable("scalar", "i2")[...] = 7
            packed = file.createVariable("packed", "i2", ("y", "x"), fill_value=-1)
            packed.setncatts({"scale_factor": np.float32(0.01), "add_offset": np.float32(273)})
            packed[1:] = 273 + random("f4", 2, 5)
            arrays = {name: np.asarray(variable[...]) for name, variable in file.variables.items()}
            arrays["packed"] = packed[:].filled(np.nan)
        holds("x.nc", arrays)
        Path("cut.nc").write_bytes(Path("x.nc").read_bytes()[:-4])
        unreadable("cut short", "cut.nc")


def damage():
    for beneath in ({}, {"scaleoffset": 0}):
        with h5py.File("bomb.h5", "w") as file:
            dataset = file.create_dataset("data", (4,), "i4", compression="gzip", **beneath)
            dataset.id.write_direct_chunk((0,), zlib.compress(bytes(1 << 24)))
        unreadable("longer than its shape allows", "bomb.h5")
    with h5py.File("deep.h5", "w") as file:
        file.create_group("a/" * 600)
    unreadable("longer than 1024 bytes", "deep.h5")
    with h5py.File("sum.h5", "w") as file:
        file.create_dataset("data", (4,), "f4", fletcher32=True).id.write_direct_chunk(
            (0,), b"x" * 20
        )
    unreadable("checksum", "sum.h5")
    with h5py.File("grown.h5", "w") as file:
        file.create_dataset("data", (777,), "f4", chunks=(7,))
    grown = Path("grown.h5")
    grown.write_bytes(grown.read_bytes().replace(*(struct.pack("<Q", n) for n in (777, 778)), 1))
    unreadable("HDF5 is damaged", "grown.h5")
    with h5py.File("rank.h5", "w") as file:
        file["data"] = np.zeros([1] * 9)
    unreadable("9 axes", "rank.h5")

    Path("secret").write_bytes(bytes(16))
    with h5py.File("outside.h5", "w") as file:
        file.create_dataset("stored", (4,), "f4", external="secret")
        file["linked"] = h5py.ExternalLink("sum.h5", "data")
        layout = h5py.VirtualLayout((4,), "f4")
        layout[:] = h5py.VirtualSource("sum.h5", "data", (4,))
        file.create_virtual_dataset("mapped", layout)
        file["loop"] = file
    assert run("tensor-dump", "outside.h5") == b""

    Path("claim.nc").write_bytes(b"CDF\1" + struct.pack(">III", 0, 10, 2**31 - 1))
    unreadable("header is damaged", "claim.nc")


def crash():
    with h5py.File("crash.h5", "w") as file:
        file["data"] = np.zeros(4, bool)
    enum = b"\x18\2\0\0\1\0\0\0\x10\x08\0\0\1\0\0"  # libhdf5 1.10 believes its base's size
    path = Path("crash.h5")
    path.write_bytes(path.read_bytes().replace(enum + b"\0", enum + b"\x08"))
    unreadable("is damaged", "crash.h5")


main(globals())
