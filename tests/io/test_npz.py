import zipfile

import numpy as np
import pytest

import softmanifold as sm

X = np.arange(12.0).reshape(4, 3)
ARRAYS = {"X": X, "groups": ["b", "b", "a", "a"], "y": [1, 1, 0, 0]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "arrays.npz"


@pytest.fixture
def read(path):
    def read(changes, **options):
        np.savez(path, **(ARRAYS | changes))
        return sm.io.read_samples(path, label=True, **options)

    return read


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"X": X.astype(np.uint16)},
        {"X": X.astype(">f8")},
        {"X": np.asfortranarray(X)},
        {"groups": [b"b", b"b", b"a", b"a"]},
        {"y": [[1], [1], [0], [0]]},
        {"y": [0, 1]},
        {"notes": np.array({"unused": "pickle"})},
    ],
)
def test_equivalent_archives_agree(read, changes):
    dataset = read(changes)
    assert np.array_equal(dataset.samples.X, X)
    assert list(dataset.labels.items()) == [("a", 0), ("b", 1)]
    assert (dataset.feature_names, dataset.n_dropped) == (None, 0)


def test_float32_stays_float32(read):
    assert read({"X": X.astype(np.float32)}).samples.X.dtype == np.float32


def test_other_names_are_listed_and_can_be_chosen(path):
    np.savez(path, rates=X, shape=[1, 1, 2, 2], side=[0, 1, 0, 0], odd=[True, True, False, False])
    with pytest.raises(ValueError, match=r"holds 'rates' \(4, 3\), 'shape' \(4,\).*use group="):
        sm.io.read_samples(path)
    dataset = sm.io.read_samples(path, matrix="rates", group=["shape", "side"], label="odd")
    assert dataset.labels == {"1/0": True, "1/1": True, "2/0": False}


def test_the_orientation_is_never_guessed_silently(read):
    with pytest.raises(ValueError, match="use axes= with 'feature,sample'"):
        read({"X": X.T})
    assert np.array_equal(read({"X": X.T}, axes="feature,sample").samples.X, X)
    square = np.arange(16.0).reshape(4, 4)
    with pytest.warns(UserWarning, match="is square"):
        assert np.array_equal(read({"X": square}).samples.X, square)
    assert np.array_equal(read({"X": square}, axes="feature,sample").samples.X, square.T)


def test_padding_is_dropped_and_counted(read):
    padded = np.vstack([X, np.full((2, 3), np.nan)])
    dataset = read({"X": padded, "groups": [1, 1, 2, 2, 2, np.nan], "y": [1, 1, 0, 0, 0, np.nan]})
    assert np.array_equal(dataset.samples.X, X)
    assert (dataset.labels, dataset.n_dropped) == ({1: 1, 2: 0}, 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.where(X == 7, np.nan, X)}, "sample 2, feature 1: .* 'a' is missing"),
        ({"X": X.reshape(2, 2, 3)}, r"\(2, 2, 3\) has 3 axes; use axes="),
        ({"X": X[:, :0]}, "at least one sample and one feature"),
        ({"X": X + 1j}, "real numbers"),
        ({"groups": [1, 2]}, r"one entry per sample \(4\)"),
        ({"groups": [1, 1, 2, np.nan]}, "sample 3 has features but no group"),
        ({"groups": [b"\xe9"] * 4}, "use encoding="),
        ({"y": [1, 0, 1]}, r"one entry per sample \(4\) or manifold \(2\)"),
        ({"y": np.eye(4)}, "must be a vector"),
        ({"y": [1, 0, 0, 0]}, "'b' has label 1 at sample 0 but 0 at sample 1"),
        ({"y": np.array([1, 1, 0, 0], dtype=object)}, "'y' holds pickled Python objects"),
    ],
)
def test_a_fault_is_named(read, changes, message):
    with pytest.raises(ValueError, match=message):
        read(changes)


def test_labels_can_do_without_groups(path):
    np.savez(path, X=X, y=[1, 1, 0, 0], trials=np.array({"group": "pickled"}))
    with pytest.warns(UserWarning, match="each sample is a manifold, unless .* 'trials' holds"):
        assert sm.io.read_samples(path, label=True).labels == {0: 1, 1: 1, 2: 0, 3: 0}


def test_options_for_tables_are_refused(read):
    with pytest.raises(ValueError, match="use ignore= only with other kinds"):
        read({}, ignore="y")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_gives_an_error_or_the_right_data(path, save):
    save(path, **ARRAYS)
    content = path.read_bytes()
    for position in range(0, len(content), 7):
        path.write_bytes(content[:position])
        with pytest.raises(ValueError, match=r"empty|File is not a zip file"):
            sm.io.read_samples(path)
        flipped = bytearray(content)
        flipped[position] ^= 0x55
        path.write_bytes(flipped)
        try:
            dataset = sm.io.read_samples(path, label=True)
        except ValueError:
            continue
        assert np.array_equal(dataset.samples.X, X)
        assert dataset.labels == {"a": 0, "b": 1}


def test_an_oversized_array_is_refused_before_it_is_loaded(path):
    np.savez(path, groups=ARRAYS["groups"], y=ARRAYS["y"])
    with zipfile.ZipFile(path, "a") as archive, archive.open("X.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (4, 10**14)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match=r"array 'X'.* would need"):
        sm.io.read_samples(path)
