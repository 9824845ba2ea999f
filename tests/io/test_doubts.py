"""The check of the samples, and missing values. Any warning that is not expected is an error."""

import numpy as np
import pandas as pd
import pytest

import softmanifold as sm

X = np.random.default_rng(0).normal(size=(36, 5))
FRAME = pd.DataFrame(X, columns=list("abcde")).assign(group=np.repeat(list("uvwxyz"), 6))
TRIALS = FRAME.assign(trial=np.tile(np.arange(6), 6))
LONG = TRIALS.set_axis([*range(5), "group", "trial"], axis=1).melt(["group", "trial"])
read = sm.io.read_samples


def changed(rows, columns, value):
    frame = FRAME.copy()
    frame.loc[rows, list(columns)] = value
    return frame


DOUBTS = {
    "column 'row' only counts the rows": FRAME.assign(row=np.arange(3, 39) ** 2 // 5),
    "column 'trial' only counts each group's rows": TRIALS,
    "column 'variable' cycles like an index.*long form": LONG.drop(columns="trial"),
    "3 samples at the end of manifolds 'u', 'z' may be padding": changed([4, 5, 35], "abcde", 0),
    "4 samples at the end of manifolds 'u', 'z'": changed([4, 5, 8, 34, 35], "abcde", 0),
    "2 features never vary: columns 'b', 'd'": FRAME.assign(b=0, d=7),
    "group 'null' is taken as a name": FRAME.replace({"z": "null"}),
    "group '<undefined>' is taken as a name": FRAME.replace({"z": "<undefined>"}),
    "only one sample: 'channel' at row 0": changed([0], ["group"], "channel"),
    "groups 'U' and 'u' look alike": FRAME.replace({"z": "U"}),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_is_named(doubt):
    with pytest.warns(UserWarning, match=doubt):
        read(DOUBTS[doubt])


def test_arrays_get_the_same_check():
    with pytest.warns(UserWarning, match="feature 5 only counts the rows"):
        read({"X": np.column_stack([X, np.arange(36)]), "group": FRAME.group})


def test_groups_that_were_not_named_are_pointed_out():
    frame = FRAME.rename(columns={"group": "label"}).assign(object=np.arange(36) // 6)
    with pytest.warns(UserWarning, match="'object' may name 6 groups, but is taken as a feature"):
        read(frame, label=True)


@pytest.mark.parametrize(("rate", "n_features"), [(1, 3), (1, 200), (5, 12), (0.1, 12)])
def test_spike_counts_raise_no_doubt(rate, n_features):
    generator = np.random.default_rng(1)
    for _ in range(10):
        counts = generator.poisson(rate, (120, n_features))
        assert read({"X": counts, "group": np.arange(120) // 12}).samples.n_manifolds == 10


def test_missing_values_are_counted_and_can_be_dropped():
    frame = changed([3, 8], "ad", np.nan).assign(b=np.nan).reindex(range(37))
    counted = (
        r"40 missing values in all: 1 whole feature \(column 'b'\) and single values of 2 samples"
    )
    with pytest.raises(ValueError, match=f"{counted}; use drop_missing="):
        read(frame)
    dataset = read(frame, drop_missing=True)
    assert np.array_equal(dataset.samples.X, np.delete(np.delete(X, 1, axis=1), [3, 8], axis=0))
    assert (dataset.dropped_features, dataset.feature_names) == (("b",), tuple("acde"))
    assert (dataset.n_incomplete, dataset.n_dropped) == (2, 1)


def test_samples_with_no_group_and_manifolds_with_no_samples_can_be_dropped():
    assert read(changed([7], ["group"], None), drop_missing=True).n_incomplete == 1
    with pytest.warns(UserWarning, match="manifold 'u' is empty.*so it is dropped"):
        assert read(changed(range(6), "a", np.nan), drop_missing=True).samples.n_manifolds == 5
    with pytest.raises(ValueError, match="no sample is left"):
        read(FRAME[:5].mask(np.eye(5, 6, dtype=bool)), drop_missing=True)


def test_a_list_of_masked_rows_keeps_its_mask():
    rows = list(np.ma.masked_greater(X, X.max() - 1e-9))
    with pytest.raises(ValueError, match="X has masked entries"):
        sm.Samples(rows, FRAME.group)
    assert read({"X": rows, "group": FRAME.group}, drop_missing=True).n_incomplete == 1
