"""The same samples, written by each format's own library."""

import sys

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import xarray as xr
from scipy import sparse

import softmanifold as sm

X = np.random.default_rng(0).normal(size=(6, 4)).round(2)
NAMES = ["bête", "bête", "cup", "cup", "dog", "dog"]
INDEX = np.repeat([0, 1, 2], 2)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(group=NAMES)
RATES = xr.DataArray(
    X.T[..., np.newaxis],
    dims=["neuroid", "presentation", "time_bin"],
    coords={"object": ("presentation", NAMES), "image": ("presentation", range(6))},
)
read = sm.io.read_samples
in_process = pytest.mark.usefixtures("_in_process")


def assert_same(dataset, groups=NAMES, tolerance=0):
    np.testing.assert_allclose(dataset.samples.X, X, rtol=0, atol=tolerance)
    assert dataset.samples.groups.tolist() == list(groups)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv.bz2", "A.CSV.XZ"])
def test_compressed_text(tmp_path, name):
    FRAME.to_csv(tmp_path / name, index=False, sep="\t" if "tsv" in name else ",")
    assert_same(read(tmp_path / name))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    with pytest.raises(ValueError, match="ended before the end-of-stream marker"):
        read(tmp_path / name)


@in_process
@pytest.mark.parametrize(
    "frame",
    [
        FRAME.convert_dtypes(),
        FRAME.astype({"group": "category"}),
        FRAME.set_index("group"),
        FRAME.set_axis([5, 3, 9, 1, 0, 7]),
        pd.DataFrame({"group": NAMES, "embedding": list(X)}),
    ],
)
def test_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "a.parquet")
    assert_same(read(tmp_path / "a.parquet"))


def test_parquet_fits_the_limits_of_its_own_process(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").feature_names == tuple("abcd")


def test_an_xarray_as_in_brain_score():
    for source in (RATES, RATES.set_index(presentation=["object", "image"]), RATES[:, :, 0].T):
        assert_same(read(source, group="object"))
    assert_same(read(RATES.rename(object="group").to_dataset(name="rates")))
    with pytest.raises(ValueError, match=r"along 'neuroid', 'presentation', 'time_bin'.*use axes="):
        read(xr.concat([RATES, RATES], "time_bin"), group="object")


def test_a_square_xarray_is_turned_by_its_coordinates():
    assert np.array_equal(read(RATES[:, :4, 0], group="object").samples.X, X[:4])


@in_process
@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf(tmp_path, engine):
    RATES.to_netcdf(tmp_path / "a.nc", engine=engine)
    assert_same(read(tmp_path / "a.nc", group="object"))


@in_process
@pytest.mark.parametrize("name", ["a.nc", "a.h5"])
@pytest.mark.parametrize("packing", [{}, {"dtype": "int16", "scale_factor": 0.01, "add_offset": 5}])
def test_fill_values_are_missing_and_scales_apply(tmp_path, name, packing):
    padded = np.concatenate([X.reshape(3, 2, 4), np.full((3, 1, 4), np.nan)], axis=1)
    encoding = {"rates": {"_FillValue": -9999, **packing}}
    rates = xr.DataArray(padded, name="rates")
    rates.to_netcdf(tmp_path / name, engine="h5netcdf", encoding=encoding)
    dataset = read(tmp_path / name, axes="manifold,sample,feature")
    assert_same(dataset, INDEX, 1e-12)
    assert dataset.n_dropped == 3


@in_process
@pytest.mark.parametrize("is_soft", [False, True])
def test_a_link_is_an_ordinary_name(tmp_path, is_soft):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"day0/group": INDEX[::-1], "day1/group": INDEX, "day2/X": X})
        file["day2/group"] = h5py.SoftLink("/day1/group") if is_soft else file["day1/group"]
        file["day2/loop"] = file["day2"]
    assert_same(read(tmp_path / "a.h5"), INDEX)


def test_a_compression_plug_in_is_loaded_or_named(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", data=X, **hdf5plugin.Zstd())
        file["group"] = INDEX
    assert_same(read(tmp_path / "a.h5"), INDEX)
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    with pytest.raises(ValueError, match=r"plug-in .* pip install hdf5plugin"):
        read(tmp_path / "a.h5")


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 0), ("f2", 1e-3), ("bfloat16", 2e-2)])
def test_safetensors(tmp_path, dtype, tolerance):
    path, is_brain = tmp_path / "a.safetensors", dtype == "bfloat16"
    values = (X.astype("f4").view("u4") >> 16).astype("u2") if is_brain else X.astype(dtype)
    content = safetensors.numpy.save({"layer.0": values, "group": INDEX})
    length = int.from_bytes(content[:8], "little") + is_brain
    path.write_bytes(length.to_bytes(8, "little") + content[8:].replace(b'"U16"', b'"BF16"'))
    assert_same(read(path), INDEX, tolerance)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_array, sparse.csc_matrix])
def test_a_matrix_and_its_groups_in_two_files(tmp_path, kind):
    np.save(groups := tmp_path / "groups.npy", NAMES)
    np.save(tmp_path / "X.npy", X)
    sparse.save_npz(tmp_path / "X.npz", kind(X))
    for source in (tmp_path / "X.npy", tmp_path / "X.npz", kind(X)):
        assert_same(read(source, group=str(groups)))


def test_strings_of_any_length():
    names = np.array(NAMES, dtype=np.dtypes.StringDType())
    assert_same(read({"X": X, "group": names}))
    assert sm.Samples(X, names).counts.tolist() == [2, 2, 2]


@in_process
@pytest.mark.parametrize(
    ("suffix", "package"), [("parquet", "pyarrow"), ("nc", "xarray"), ("safetensors",) * 2]
)
def test_a_missing_library_is_named(tmp_path, monkeypatch, suffix, package):
    (path := tmp_path / f"a.{suffix}").write_text("anything")
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ValueError, match=f"^cannot read .* run: pip install {package}$"):
        read(path)
