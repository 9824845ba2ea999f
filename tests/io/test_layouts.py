"""The same three manifolds, in every layout and format."""

import itertools

import numpy as np
import pytest

import softmanifold as sm
from support.recordings import FORMATS, MATLAB, cell, save, struct_array

pytestmark = pytest.mark.usefixtures("_in_process")

X = np.arange(1.0, 46.0).reshape(9, 5)
COUNTS = [2, 4, 3]
BLOCKS = np.split(X, [2, 6])
INDEX = np.repeat([0, 1, 2], COUNTS)
NAMES = ["bête", "cup", "dog"]
PADDED = np.array([np.vstack([b, np.full((4 - len(b), 5), np.nan)]) for b in BLOCKS])
AXES = np.array(["manifold", "sample", "feature"])
read = sm.io.read_samples


def assert_same(dataset, names, n_dropped=0):
    assert np.array_equal(dataset.samples.X, X)
    assert repr(dataset.samples.groups.tolist()) == repr(np.repeat(names, COUNTS).tolist())
    assert dataset.n_dropped == n_dropped


def numbers(kind):
    return [1, 2, 3] if kind in MATLAB else [0, 1, 2]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_matrix_and_a_vector_under_any_names(tmp_path, kind):
    path = save(tmp_path, kind, rates=X, stimulus=[NAMES[i] for i in INDEX], rate=np.array([30.0]))
    with pytest.warns(UserWarning, match="'stimulus'.* is the only vector that fits"):
        assert_same(read(path), NAMES)
    assert_same(read(path, matrix="Rates", group="stimulus"), NAMES)


@pytest.mark.parametrize("kind", FORMATS)
def test_features_in_rows_must_be_declared(tmp_path, kind):
    path = save(tmp_path, kind, X=X.T, groups=INDEX.astype(float))
    with pytest.raises(ValueError, match=r"'X' \(5, 9\); use axes= with 'feature,sample'"):
        read(path)
    assert_same(read(path, axes="features, samples"), [0, 1, 2])


def test_numbers_of_neurons_do_not_pass_for_groups(tmp_path):
    path = save(tmp_path, "npz", rates=X.T, stimulus=INDEX, neuron=np.arange(5))
    with pytest.raises(ValueError, match=r"any of 'stimulus', 'neuron'.*use group="):
        read(path)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_the_stored_type_does_not_matter(tmp_path, kind, dtype):
    samples = read(save(tmp_path, kind, X=(1400 * X).astype(dtype), groups=INDEX)).samples
    assert samples.X.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert np.array_equal(samples.X, 1400 * X)


@pytest.mark.parametrize("kind", ["npy", "hdf5", "mat-v7", "mat-v7.3"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_three_padded_axes_in_any_order(tmp_path, kind, order):
    if kind == "npy":
        np.save(path := tmp_path / "data.npy", PADDED.transpose(order))
    else:
        path = save(tmp_path, kind, responses=PADDED.transpose(order))
    with pytest.raises(ValueError, match="has 3 axes; use axes="):
        read(path)
    assert_same(read(path, axes=AXES[list(order)].tolist()), numbers(kind), n_dropped=3)


@pytest.mark.parametrize("kind", FORMATS)
def test_vectors_name_and_label_the_manifolds(tmp_path, kind):
    path = save(tmp_path, kind, X=PADDED, names=NAMES[::-1], y=np.array([1, -1, -1]))
    dataset = read(path, axes="manifold,sample,feature", group="names", label=True)
    assert_same(dataset, NAMES[::-1], n_dropped=3)
    assert dataset.labels == {"dog": 1, "cup": -1, "bête": -1}


def test_axes_of_one_meaning_are_combined():
    activations = X[:, :4].reshape(9, 2, 1, 2)
    dataset = read({"conv": activations, "group": INDEX}, axes="sample,feature,feature,feature")
    assert np.array_equal(dataset.samples.X, X[:, :4])
    grid = np.arange(24.0).reshape(2, 2, 3, 2)
    samples = read(grid, axes="manifold,sample,manifold,feature").samples
    assert samples.group_names.tolist() == ["0/0", "0/1", "0/2", "1/0", "1/1", "1/2"]
    assert np.array_equal(samples.X[samples.groups == "1/2"], grid[1, :, 2])


@pytest.mark.parametrize("kind", MATLAB)
def test_a_cell_array_in_either_orientation(tmp_path, kind):
    assert_same(read(save(tmp_path, kind, data=cell(BLOCKS)), axes="sample,feature"), [1, 2, 3])
    path = save(tmp_path, kind, data=cell([block.T for block in BLOCKS])[:, np.newaxis])
    with pytest.raises(ValueError, match=r"shapes \(5, 2\), \(5, 4\), \(5, 3\); use axes="):
        read(path)
    with pytest.raises(ValueError, match="differ in their number of features; use axes="):
        read(path, axes="sample,feature")
    assert_same(read(path, axes="feature,sample"), [1, 2, 3])


@pytest.mark.parametrize("kind", MATLAB)
def test_a_grid_of_cells_and_single_samples_keep_their_place(tmp_path, kind):
    grid = cell([X[[row]] for row in range(6)]).reshape(2, 3)
    samples = read(save(tmp_path, kind, data=grid), axes="sample,feature").samples
    assert np.array_equal(samples.X[np.argsort(samples.groups)], X[:6])
    assert samples.group_names.tolist() == ["1/1", "1/2", "1/3", "2/1", "2/2", "2/3"]


@pytest.mark.parametrize("kind", MATLAB)
@pytest.mark.parametrize("container", [struct_array, cell])
def test_one_entry_per_recording(tmp_path, kind, container):
    first = {"set": np.ones(4), "curv": np.arange(4.0), "v4": -X[:4], "v1": X[:4]}
    second = {"set": 13.0 + (INDEX > 1), "curv": (INDEX + 1) / 3, "v4": X, "v1": -X}
    path = save(tmp_path, kind, data=container([first, second]))
    with pytest.raises(ValueError, match=r"1.\.v4' \(4, 5\).*first of 2 entries.*use matrix="):
        read(path)
    with pytest.raises(ValueError, match=r"2.\.v4' \(9, 5\); use entry= .* from 1 to 2"):
        read(path, matrix="v4")
    with pytest.raises(ValueError, match="it has 2 entries"):
        read(path, matrix="v4", entry=3)
    names = ["13/0.333333", "13/0.666667", "14/1"]
    assert_same(read(path, matrix="v4", entry=2, group=["set", "curv"]), names)
    full_name = "data(2).v4" if container is struct_array else "data{2}.v4"
    assert_same(read(path, matrix=full_name, group=["set", "curv"]), names)


def test_close_fractions_stay_apart():
    with pytest.warns(UserWarning, match="0.3 and 0.30000000000000004 look alike"):
        samples = read({"X": X[:2], "a": [1, 1], "b": [0.3, 0.1 + 0.2]}, group=["a", "b"]).samples
    assert samples.n_manifolds == 2


@pytest.mark.parametrize("kind", MATLAB)
def test_nested_structs_and_cells_of_layers(tmp_path, kind):
    path = save(tmp_path, kind, day={"cortex": {"rates": X}, "group": cell(INDEX + 1.0)})
    assert_same(read(path, matrix="cortex.rates"), [1, 2, 3])
    path = save(tmp_path, kind, layers=cell([cell([X, X]), cell(BLOCKS)]))
    assert_same(read(path, entry=2, axes="sample,feature"), [1, 2, 3])


def test_groups_come_from_beside_the_matrix(tmp_path):
    arrays = {"a/X": X, "a/groups": INDEX[::-1], "b/X": X, "b/groups": INDEX}
    path = save(tmp_path, "hdf5", **arrays)
    with pytest.raises(ValueError, match="any of 'a/X', 'b/X'"):
        read(path)
    assert_same(read(path, matrix="/b/X"), [0, 1, 2])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_pattern_makes_each_array_a_manifold(tmp_path, kind):
    path = save(tmp_path, kind, m10=BLOCKS[2], m1=BLOCKS[0], m2=BLOCKS[1], y=np.array([5, 6, 7]))
    assert_same(read(path, matrix="m*", axes="sample,feature"), ["m1", "m2", "m10"])
    with pytest.warns(UserWarning, match=r"'y' is matched .* \(m1, m2, m10\), not in the order"):
        dataset = read(path, matrix="m*", axes="sample,feature", label="y")
    assert_same(dataset, ["m1", "m2", "m10"])
    assert dataset.labels == {"m1": 5, "m2": 6, "m10": 7}


@pytest.mark.parametrize("container", [list, tuple, cell])
def test_a_list_in_the_layout_of_mftma(container):
    manifolds = container([block.T for block in BLOCKS])
    with pytest.raises(ValueError, match="as in mftma, 'feature,sample'"):
        read(manifolds)
    assert_same(read(manifolds, axes="feature,sample"), [0, 1, 2])


def test_masked_samples_are_padding():
    masked = np.ma.array(np.nan_to_num(PADDED), mask=np.isnan(PADDED))
    assert_same(read(masked, axes=AXES.tolist()), [0, 1, 2], n_dropped=3)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_single_bad_value_is_located(tmp_path, kind, value):
    array, one = PADDED.copy(), int(kind in MATLAB)
    array[2, 1, 3] = value
    place = f"sample {1 + one}, feature {3 + one}: a value of manifold {2 + one} is"
    with pytest.raises(ValueError, match=place):
        read(save(tmp_path, kind, X=array), axes=AXES.tolist())


@pytest.mark.parametrize("kind", MATLAB)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (cell([X, np.empty((0, 0)), X]), r"'data\{2\}' is empty"),
        (cell([np.empty((0, 0)), X]), r"'data\{1\}' is empty"),
        (cell([X, "text"]), r"'data\{2\}'.* is not an array of real numbers"),
        (cell([X, np.full((2, 5), np.nan)]), "manifold 2 is empty"),
        (cell([0 * X, 0 * X]), "every feature of every sample is zero"),
        (X + 1j, "does not hold real numbers"),
    ],
)
def test_a_fault_is_named(tmp_path, kind, data, message):
    with pytest.raises(ValueError, match=message):
        read(save(tmp_path, kind, data=data), axes="sample,feature")


@pytest.mark.parametrize("axes", ["sample,neuron", "feature", "sample,manifold", "", 3])
def test_bad_axes_are_named(axes):
    with pytest.raises(ValueError, match="axes must call each axis"):
        read(PADDED, axes=axes)
