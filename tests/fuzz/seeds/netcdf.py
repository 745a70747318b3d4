import netCDF4


def seeds():
    for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"):
        with netCDF4.Dataset("seed.nc", "w", format=form) as file:
            file.createDimension("time", None)
            file.createDimension("x", 3)
            file.createVariable("a", "f4", ("time", "x"))[:2] = 1
            file.createVariable("b", "i2", ("x",)).scale_factor = 0.5
        yield "seed.nc"
