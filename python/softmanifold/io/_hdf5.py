"""Lists and loads the datasets of an HDF5 file, and the variables of a NetCDF one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from softmanifold.io import _arrays, _spikes, _variables
from softmanifold.io._dataset import Records
from softmanifold.io._options import Options, decoding, need
from softmanifold.io._variables import Variable

# Such a dataset can name any file on the machine, and a missing source reads as zeros.
_OUTSIDE = "keeps its values in other files, or is a link that leads nowhere"
_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")
# NWB requires this column of references, whose name would pass for that of the samples' groups.
_ELECTRODE_GROUPS = "general/extracellular_ephys/electrodes/group"
_MAX_DEPTH = 100


def read(path: Path, options: Options) -> Records | list[Records]:
    """Read a file, loading only the datasets that are used."""
    with contextlib.ExitStack() as stack:
        with decoding("it as HDF5"):
            found = walk(stack.enter_context(h5py.File(path, "r")))
            variables = [each for each in found if each.name != _ELECTRODE_GROUPS]
        if _spikes.are_wanted(variables, options):
            return _spikes.read(path, variables, options)
        return _arrays.read(variables, options)


def netcdf(path: Path, options: Options) -> Records:
    xarray = need("xarray", "NetCDF")
    settings = {"decode_times": False, "decode_timedelta": False}
    with decoding("it as NetCDF"):
        if h5py.is_hdf5(path):
            need("h5netcdf", "NetCDF 4")
            with h5py.File(path, "r") as file:
                [variable.readable() for variable in walk(file)]
            groups = xarray.open_groups(path, engine="h5netcdf", phony_dims="sort", **settings)
        else:
            groups = {"": xarray.open_dataset(path, engine="scipy", **settings)}
    parts = (_variables.of_xarray(f"{name}/".lstrip("/"), each) for name, each in groups.items())
    return _arrays.read((variable for part in parts for variable in part), options)


def walk(group: h5py.Group, prefix: str = "", above: tuple[Any, ...] = ()) -> Iterator[Variable]:
    """Yield the datasets under every name that they have."""
    check_depth(len(above))
    for key in group:
        name, item = prefix + os.fsdecode(key), member(group, key)
        if not isinstance(item, h5py.Group | h5py.Datatype):
            yield variable(name, item)
        elif isinstance(item, h5py.Group) and item not in (*above, group):
            yield from walk(item, f"{name}/", (*above, group))


def check_depth(depth: int) -> None:
    """Stop well before Python's limit of recursion, at which h5py can leave its lock held."""
    if depth > _MAX_DEPTH:
        raise RecursionError(f"it is nested more than {_MAX_DEPTH} deep, or within itself")


def member(group: h5py.Group, key: str, depth: int = 0) -> Any:
    """Follow a link, step by step so that it cannot lead out of the file. Otherwise give None."""
    link = group.get(key, getlink=True) if isinstance(group, h5py.Group) else None
    if not isinstance(link, h5py.SoftLink) or depth > 8:
        return group[key] if isinstance(link, h5py.HardLink) else None
    item = group.file if link.path.startswith("/") else group
    for step in filter(None, link.path.split("/")):
        item = member(item, step, depth + 1)
    return item


def variable(name: str, dataset: h5py.Dataset | None) -> Variable:
    if dataset is None or dataset.is_virtual or dataset.external:
        return _variables.unreadable(name, _OUTSIDE)
    shape, dtype = (0,) if dataset.shape is None else dataset.shape, dataset.dtype
    if dtype.kind in "OS":
        dtype = np.dtype(f"{'S' if h5py.check_string_dtype(dtype) else 'V'}{dtype.itemsize}")
    return _variables.stored(name, shape, dtype, lambda: _values(dataset), address=dataset.id)


def _values(dataset: h5py.Dataset) -> Any:
    """Return what the stored numbers mean, by the conventions of NWB and of NetCDF."""
    attributes, parent = dataset.attrs, dataset.parent
    if h5py.check_string_dtype(dataset.dtype):
        return np.asarray(dataset[()], dtype=bytes)
    if "conversion" in attributes and "neurodata_type" in parent.attrs:
        scaling = (attributes["conversion"], attributes.get("offset", 0))
        if scaling != (1, 0) or "channel_conversion" in parent:
            with need("pynwb", "NWB").NWBHDF5IO(dataset.file.filename, "r") as io:
                return io.read().objects[parent.attrs["object_id"]].get_data_in_units()
    settings = dataset.id.get_create_plist()
    for code, *_ in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            need("hdf5plugin", f"its compression, by the plug-in for filter {code},")
    values = dataset[()]
    packing = {name: np.squeeze(attributes[name])[()] for name in _PACKING if name in attributes}
    if not any(name in _PACKING[2:] or np.isin(values, packing[name]).any() for name in packing):
        return values
    xarray = need("xarray", f"decoding {' and '.join(packing)}")
    packed = (list(map(str, range(values.ndim))), values, packing)
    return xarray.decode_cf(xarray.Dataset({"values": packed}))["values"]
