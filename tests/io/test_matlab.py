"""What only MATLAB files have. SciPy's own test files were written by MATLAB itself."""

from pathlib import Path

import h5py
import matio
import numpy as np
import pandas as pd
import pytest
import scipy.io.matlab
from scipy import sparse

import softmanifold as sm
from support.recordings import MATLAB, cell, save, struct_array

pytestmark = pytest.mark.usefixtures("_in_process")

X = np.array([[1.0, 0], [0, 2], [3, 0]])
REAL_FILES = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
needs_real_files = pytest.mark.skipif(not REAL_FILES.exists(), reason="SciPy has no test files")


@needs_real_files
@pytest.mark.parametrize("version", ["6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"])
def test_files_of_either_byte_order(version):
    path = REAL_FILES / f"test3dmatrix_{version}.mat"
    samples = sm.io.read_samples(path, axes="feature,sample,manifold").samples
    assert samples.X.ravel().tolist() == list(range(1, 25))
    assert samples.counts.tolist() == [3] * 4


@needs_real_files
@pytest.mark.parametrize("name", ["testhdf5_7.4_GLNX86", "testdouble_4.2c_SOL2"])
def test_the_oldest_and_newest_formats_keep_a_row_a_row(name):
    samples = sm.io.read_samples(REAL_FILES / f"{name}.mat", axes="manifold,feature").samples
    assert pytest.approx(np.arange(9)[np.newaxis] * np.pi / 4) == samples.X


def test_a_sparse_matrix_and_padded_names(tmp_path):
    path = save(tmp_path, "mat-v7", X=sparse.csc_array(X), group=np.array(["ox", "ox", "horse"]))
    old = sm.io.read_samples(path).samples
    path = save(tmp_path, "mat-v7.3", unused=X)
    with h5py.File(path, "a") as file:
        file.update({"X/data": [1.0, 3, 2], "X/ir": [0, 2, 1], "X/jc": [0, 2, 3]})
        file["X"].attrs["MATLAB_sparse"] = 3
        file["group"] = np.array([list(b"ox   "), list(b"ox   "), list(b"horse")], np.uint16).T
        file["group"].attrs["MATLAB_class"] = np.bytes_("char")
    for samples in (old, sm.io.read_samples(path).samples):
        assert np.array_equal(samples.X, X)
        assert samples.groups.tolist() == ["ox", "ox", "horse"]


def test_an_object_is_explained_only_if_it_is_needed(tmp_path):
    path = save(tmp_path, "mat-v7.3", X=X, group=np.arange(3), names=np.ones(6, np.uint32))
    with h5py.File(path, "a") as file:
        file["names"].attrs.update(MATLAB_object_decode=3, MATLAB_class=np.bytes_("string"))
    assert sm.io.read_samples(path).samples.n_manifolds == 3
    with pytest.raises(ValueError, match="reading 'names' failed"):
        sm.io.read_samples(path, group="names")


@pytest.mark.parametrize("kind", ["cell", "struct"])
def test_a_loop_of_references_ends(tmp_path, kind):
    path = save(tmp_path, "mat-v7.3", X=X)
    with h5py.File(path, "a") as file:
        if kind == "cell":
            loop = file.create_dataset("loop", (1, 1), h5py.ref_dtype)
            loop[0, 0] = loop.ref
        else:
            loop = file.create_group("loop")
            loop["again"] = loop
        loop.attrs["MATLAB_class"] = np.bytes_(kind)
    with pytest.raises(ValueError, match=r"reading 'loop' failed \(it is nested more than 100"):
        sm.io.read_samples(path)


def test_groups_nested_too_deep_are_refused(tmp_path):
    with h5py.File(tmp_path / "deep.h5", "w") as file:
        file["a/" * 2000 + "X"] = X
    with pytest.raises(ValueError, match="nested more than 100 deep"):
        sm.io.read_samples(tmp_path / "deep.h5")


NAMES = ["bête", "bête", "😀"]


def assert_named(dataset):
    assert (dataset.samples.X.tolist(), dataset.samples.groups.tolist()) == (X.tolist(), NAMES)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("kind", ["string", "categorical", "table", "field"])
def test_strings_categoricals_and_tables(tmp_path, version, kind):
    strings = np.array(NAMES, dtype=np.dtypes.StringDType())[:, np.newaxis]
    variables = {
        "string": {"X": X, "group": strings, "trial": np.arange(3.0)},
        "categorical": {"X": X, "group": pd.Categorical(NAMES)},
        "table": {"trials": pd.DataFrame({"group": NAMES, "a": X[:, 0], "b": X[:, 1]})},
        "field": {"day": struct_array([{"X": X, "group": strings}])},
    }
    matio.save_to_mat(tmp_path / "data.mat", variables[kind], version=version)
    assert_named(sm.io.read_samples(tmp_path / "data.mat"))


def test_an_emoji_as_matlab_stores_it_costs_nothing(tmp_path):
    path = save(tmp_path, "mat-v6", X=X, group=NAMES, note="abcd")
    # MATLAB counts an emoji as two characters, where SciPy expects one.
    element, emoji = b"\x10\0\x04\0abcd", b"\x10\0\x04\0" + "😀".encode()
    shape, shorter = (np.array([5, 8, 1, n], "<i4").tobytes() for n in (4, 2))
    head, tail = path.read_bytes().rsplit(shape, 1)
    path.write_bytes(head + shorter + tail.replace(element, emoji))
    with pytest.raises(TypeError):
        scipy.io.loadmat(path)
    assert_named(sm.io.read_samples(path))


def test_the_newest_version_under_the_name_of_hdf5(tmp_path):
    path = save(tmp_path, "mat-v7.3", X=X, group=np.array([1, 1, 2])).rename(tmp_path / "data.h5")
    assert np.array_equal(sm.io.read_samples(path).samples.X, X)


@pytest.mark.parametrize("kind", MATLAB)
def test_a_struct_for_each_trial_and_logical_classes(tmp_path, kind):
    trials = [
        {"data": row[:, np.newaxis], "condition": name, "hit": np.array(name == "cup")}
        for row, name in zip(X, ["ox", "cup", "ox"], strict=True)
    ]
    path = save(tmp_path, kind, D=struct_array(trials))
    names = {"matrix": "D(*).data", "group": "D(*).condition", "label": "D(*).hit"}
    dataset = sm.io.read_samples(path, axes="feature,sample", **names)
    assert np.array_equal(dataset.samples.X, X)
    assert repr(dataset.labels) == "{'cup': 1, 'ox': 0}"


def test_a_huge_field_that_is_not_used_is_not_loaded(tmp_path):
    path = save(tmp_path, "mat-v7.3", day={"X": X, "group": np.array([1, 1, 2]), "note": "text"})
    with h5py.File(path, "a") as file:
        file.create_dataset("day/voltage", (4, 10**12), float, chunks=(1, 1000))
    assert np.array_equal(sm.io.read_samples(path).samples.X, X)


def test_a_field_that_cannot_be_decoded_costs_no_other(tmp_path):
    path = save(tmp_path, "mat-v7.3", day={"X": X, "group": cell(["a", "a", "b"]), "note": "😀"})
    assert sm.io.read_samples(path).samples.groups.tolist() == ["a", "a", "b"]


def test_octaves_text_is_not_called_damaged(tmp_path):
    (tmp_path / "data.mat").write_text("# Created by Octave 8.4.0\n# name: X\n" + " 1 2\n" * 50)
    with pytest.raises(ValueError, match=r"reading it as a binary MATLAB file .* failed \(Unknown"):
        sm.io.read_samples(tmp_path / "data.mat")
