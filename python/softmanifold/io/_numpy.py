"""Lists and loads the arrays of NumPy and safetensors files, without ever unpickling."""

import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as formats
from scipy import sparse

from softmanifold._base._text import show
from softmanifold.io import _arrays, _variables
from softmanifold.io._dataset import Records
from softmanifold.io._options import Options, decoding, need
from softmanifold.io._variables import Variable

# Beside "format", "shape" and "data", scipy.sparse.save_npz writes one of these.
_SPARSE_INDICES = {"indptr", "row", "coords", "offsets"}
_PICKLED = (
    "holds pickled Python objects, which are unsafe to load; save text as "
    "numpy.array(values, dtype=str), and arrays of unequal size with numpy.savez(file, *arrays)"
)


def npy(path: Path, options: Options) -> Records:
    return _arrays.read([npy_variable(path.stem, path)], options)


def npz(path: Path, options: Options) -> Records:
    with path.open("rb") as file:
        with decoding("it as an .npz archive"):
            archive = zipfile.ZipFile(file)
            members = {name[:-4]: name for name in archive.namelist() if name.endswith(".npy")}
            variables = [npy_variable(n, zipfile.Path(archive, at)) for n, at in members.items()]
            if {"format", "shape", "data"} < set(members) and set(members) & _SPARSE_INDICES:
                options.check_size("its arrays", sum(each.n_bytes for each in variables))
                variables = [_variables.of_array("sparse matrix", sparse.load_npz(path))]
        return _arrays.read(variables, options)


def npy_variable(name: str, path: Any) -> Variable:
    with path.open("rb") as stream, decoding(f"array {show(name)}"):
        is_first = formats.read_magic(stream) == (1, 0)
        # NumPy would read a header of any declared length before it objects.
        if not is_first and int.from_bytes(stream.peek(4)[:4], "little") > 1 << 20:
            raise ValueError("its header is too long")
        read_header = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape is {shape}")
    if dtype.hasobject:
        return _variables.unreadable(name, _PICKLED, shape)

    def load() -> Any:
        with path.open("rb") as stream:
            return formats.read_array(stream, allow_pickle=False)

    return _variables.stored(name, shape, dtype, load)


def safetensors(path: Path, options: Options) -> Records:
    library = need("safetensors", "this format")

    def load(name: str) -> Any:
        if file.get_slice(name).get_dtype() != "BF16":
            return file.get_tensor(name)
        # NumPy has no bfloat16, which is the upper half of a float32.
        tensor = dict(library.deserialize(path.read_bytes()))[name]
        bits = np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16
        return bits.view(np.float32).reshape(tensor["shape"])

    with decoding("it as safetensors"):
        file = library.safe_open(path, framework="np")
        shapes = {name: file.get_slice(name).get_shape() for name in file.offset_keys()}
    variables = (_variables.stored(n, shapes[n], np.dtype("f4"), partial(load, n)) for n in shapes)
    return _arrays.read(variables, options)
