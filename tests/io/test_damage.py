"""Truncated, corrupt and oversized files, read as users read them: in a process of their own."""

import struct
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pandas as pd
import pytest

import softmanifold as sm
from softmanifold._base import _checks
from softmanifold.io import _isolation, _options
from support.recordings import FORMATS, cell, save

X = np.arange(1.0, 13.0).reshape(4, 3)
GROUPS = np.array([0, 0, 1, 1])
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no resource limits")


def write(folder, kind):
    if kind == "xlsx":
        pd.DataFrame(X).assign(group=GROUPS).to_excel(folder / "data.xlsx", index=False)
    elif kind == "npy":
        np.save(folder / "data.npy", X)
    else:
        return save(folder, kind, groups=GROUPS, X=X)
    return folder / f"data.{kind}"


def refused(path, message, **options):
    with pytest.raises(ValueError, match=f"^cannot read .*({message})") as caught:
        sm.io.read_samples(path, **options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("kind", ["hdf5", "mat-v7.3", "xlsx"])
def test_a_sound_file_comes_back_whole(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    samples = sm.io.read_samples(write(tmp_path, kind).name).samples
    assert (samples.X.tolist(), samples.groups.tolist()) == (X.tolist(), GROUPS.tolist())


@pytest.mark.usefixtures("_in_process")
@pytest.mark.parametrize("kind", [*FORMATS, "xlsx", "npy"])
def test_truncated_and_misnamed_files(tmp_path, kind):
    path = write(tmp_path, kind)
    content = path.read_bytes()
    options = {"axes": "manifold,feature"} if kind == "npy" else {}
    for length in [3, 100, len(content) // 2, len(content) * 9 // 10, len(content) - 1]:
        path.write_bytes(content[:length])
        refused(path, r"cut short|failed \(", **options)
    path.write_text("group,a\n" + "g,1\n" * 100)
    refused(path, r"reading (it as|array) .* failed \(")


def test_a_file_that_crashes_scipy(tmp_path):
    path = write(tmp_path, "mat-v6")
    # SciPy looks the type of the values up in a table, without checking its bounds.
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<II", 9, 96), struct.pack("<II", 0, 96))
    )
    refused(path, "crashed|failed")


@posix_only
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("__import__('os').abort()", "crashed"),
        ("{}['key']", r"its reader failed \(KeyError"),
        ("while True: pass", "took more than 2 seconds"),
        ("bytearray(2 * 10**9)", "takes more memory than"),
    ],
)
def test_a_failing_library_costs_only_its_process(tmp_path, monkeypatch, body, message):
    (tmp_path / "failing.py").write_text(f"def read(path, options):\n    {body}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_isolation, "_SECONDS", 1)
    with pytest.raises(ValueError, match=message):
        _isolation.read("failing:read", tmp_path / "failing.py", _options.Options(file_size=50))


@pytest.mark.usefixtures("_in_process")
@pytest.mark.parametrize("kind", ["hdf5", "mat-v7.3"])
@pytest.mark.parametrize(("length", "message"), [(10**13, "would need"), (10**7, "would expand")])
def test_a_dataset_that_declares_a_huge_size(tmp_path, kind, length, message):
    path = save(tmp_path, kind, groups=GROUPS)
    with h5py.File(path, "a") as file:
        file.create_dataset("X", (4, length), float, chunks=(1, 1000))
    refused(path, f"too large: array 'X'.*{message}")


@pytest.mark.usefixtures("_in_process")
def test_a_variable_that_declares_a_huge_size(tmp_path):
    path = write(tmp_path, "mat-v7")
    packed = zlib.compress(struct.pack("<II", 14, 10**9))
    path.write_bytes(path.read_bytes() + struct.pack("<II", 15, len(packed)) + packed)
    refused(path, "too large: its variables would expand to 1 GB")


@posix_only
def test_a_cell_that_declares_a_huge_size(tmp_path):
    path = save(tmp_path, "mat-v6", data=cell([X] * 7))
    shape, huge = struct.pack("<IIii", 5, 8, 1, 7), struct.pack("<IIii", 5, 8, 1, 10**9)
    path.write_bytes(path.read_bytes().replace(shape, huge))
    refused(path, "takes more memory than")


@pytest.mark.usefixtures("_in_process")
@pytest.mark.parametrize("suffix", ["npz", "xlsx"])
def test_an_archive_that_expands_hugely(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("X.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**4, 10**4)}
            np.lib.format.write_array_header_1_0(member, header)
        archive.getinfo("X.npy").file_size = 8 * 10**8 + 128
    refused(path, "too large: .* would expand to 0.8 GB")


def test_text_too_large_for_memory_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(_checks, "memory_limit", lambda: 1000)
    (tmp_path / "data.csv").write_bytes(bytes(2000))
    refused(tmp_path / "data.csv", "too large")


@pytest.mark.usefixtures("_in_process")
def test_other_files_are_never_opened(tmp_path):
    other = write(tmp_path, "hdf5").rename(tmp_path / "other.h5")
    path = save(tmp_path, "hdf5", groups=GROUPS)
    with h5py.File(path, "a") as file:
        file["linked"] = h5py.ExternalLink(other, "X")
        file["outside"] = h5py.ExternalLink(other, "/")
        file["indirect"] = h5py.SoftLink("/outside/X")
        file.create_dataset("raw", (4, 3), np.uint8, external=[(other, 0, 12)])
    refused(path, "'linked' keeps its values in other files", matrix="linked")
    for name in ("raw", "indirect"):
        refused(path, "keeps its values in other files", matrix=name)


@pytest.mark.parametrize("name", ["data.npz", "data.csv.gz"])
def test_the_limit_on_expansion_can_be_raised(tmp_path, monkeypatch, name):
    monkeypatch.setattr(_options, "_ALWAYS_ALLOWED", 1000)
    wide = np.tile(X, (250, 100))
    if name.endswith("npz"):
        np.savez_compressed(tmp_path / name, X=wide, groups=np.tile(GROUPS, 250))
    else:
        pd.DataFrame(wide).assign(group=np.tile(GROUPS, 250)).to_csv(tmp_path / name, index=False)
    refused(tmp_path / name, "over 20 times .* use max_expansion=", max_expansion=20)
    for ratio in (5000, np.inf):
        assert np.array_equal(
            sm.io.read_samples(tmp_path / name, max_expansion=ratio).samples.X, wide
        )
