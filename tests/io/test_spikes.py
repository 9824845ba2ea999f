"""Files written by pynwb, against spikes counted one by one."""

import datetime
import json

import numpy as np
import pynwb
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import softmanifold as sm
from softmanifold.cli import main

GENERATOR = np.random.default_rng(0)
OBJECTS = np.tile(["ant", "bee", "cup", "dog"], 6)
STARTS = 10 + 2.0 * np.arange(24)
ONSETS = STARTS + GENERATOR.uniform(0.4, 0.6, 24)


def spike_train():
    """Return a background, and a response from 0.2 to 0.4 s that depends on the object."""
    strengths = np.tile(GENERATOR.uniform(0, 40, 4), 6)
    evoked = np.repeat(ONSETS, GENERATOR.poisson(strengths))
    evoked += GENERATOR.uniform(0.2, 0.4, len(evoked))
    return np.sort(np.concatenate([evoked, GENERATOR.uniform(0, 60, 900)]))


SPIKES = [spike_train() for _ in range(12)]
OPTIONS = {"group": "object", "event": "onset"}
in_process = pytest.mark.usefixtures("_in_process")


def counted(starts, stops):
    windows = zip(starts, stops, strict=True)
    return [[np.sum((a <= unit) & (unit < b)) for unit in SPIKES] for a, b in windows]


def session():
    return pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))


def save(path, file):
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def write(path, onsets=ONSETS, first_unit_ends=None, invalid=None):
    file = session()
    for column in ("object", "onset", "is_animal"):
        file.add_trial_column(column, column)
    for start, onset, name in zip(STARTS, onsets, OBJECTS.tolist(), strict=True):
        file.add_trial(start, start + 1.5, object=name, onset=onset, is_animal=name != "cup")
    for number, spikes in enumerate(SPIKES):
        observed = first_unit_ends and [[0.0, 20.0], [20.0, 60.0 if number else first_unit_ends]]
        file.add_unit(spike_times=spikes, obs_intervals=observed, id=100 + number)
    if invalid:
        file.add_invalid_time_interval(*invalid)
    return save(path, file)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("spikes") / "session.nwb")


def test_spikes_are_counted_around_an_event(path):
    dataset = sm.io.read_samples(path, window=(-0.1, 0.3), label="is_animal", **OPTIONS)
    assert dataset.samples.X.tolist() == counted(ONSETS - 0.1, ONSETS + 0.3)
    assert dataset.samples.groups.tolist() == OBJECTS.tolist()
    assert dataset.labels == {"ant": True, "bee": True, "cup": False, "dog": True}
    assert dataset.feature_names[:2] == ("unit 100", "unit 101")


@in_process
def test_by_default_the_whole_trial_is_counted(path):
    assert sm.io.read_samples(path, group="object").samples.X.tolist() == counted(
        STARTS, STARTS + 1.5
    )
    with pytest.warns(UserWarning, match="counted to each trial's end, over 0.9.* to 1.* s"):
        sm.io.read_samples(path, **OPTIONS)


@in_process
def test_windows_make_a_series_that_is_drawn_against_time(path):
    series = sm.io.read_windows(path, [(0.2, 0.4), (-0.2, 0), (0, 0.1)], **OPTIONS)
    assert list(series) == ["-0.2 to 0 s", "0 to 0.1 s", "0.2 to 0.4 s"]
    assert series["-0.2 to 0 s"].samples.X.tolist() == counted(ONSETS - 0.2, ONSETS)
    quick = {"rank": 0, "n_draws": 50, "predict": False, "joint": False}
    results = sm.analyze({name: each.samples for name, each in series.items()}, **quick)
    times, capacities = sm.plot.layers(results, Figure().subplots()).lines[0].get_data()
    assert times.tolist() == pytest.approx([-0.1, 0.05, 0.3])
    assert capacities.tolist() == [each.capacity.hard for each in results.values()]
    assert capacities[2] > 1.5 * max(capacities[:2])


@in_process
def test_one_command_draws_capacity_against_time(path, tmp_path):
    command = "--group object --event onset --window -0.2,0.4,0.2 --rank 0 --draws 50 --no-predict"
    arguments = [str(path), *command.split(), "--no-joint", "--plot", str(tmp_path / "time.svg")]
    result = CliRunner().invoke(main, ["analyze", *arguments, "--json"])
    assert list(json.loads(result.stdout)) == ["-0.2 to 0 s", "0 to 0.2 s", "0.2 to 0.4 s"]
    assert "seconds after the event" in (tmp_path / "time.svg").read_text()


@in_process
def test_what_was_not_observed_is_missing_and_not_zero(tmp_path):
    onsets = np.where(np.arange(24) == 3, np.nan, ONSETS)
    path = write(tmp_path / "gaps.nwb", onsets, STARTS[22], invalid=(STARTS[5], STARTS[6]))
    options = OPTIONS | {"window": (0, 0.5)}
    with pytest.raises(ValueError, match=r"trial 22, column 'unit 100'.* of 2 samples; use drop"):
        sm.io.read_samples(path, **options)
    kept = np.delete(ONSETS, [3, 5, 22, 23])
    dataset = sm.io.read_samples(path, drop_missing=True, **options)
    assert (dataset.samples.X.tolist(), dataset.n_dropped) == (counted(kept, kept + 0.5), 2)
    assert sm.io.read_samples(path, ignore="unit 100", **options).samples.X.shape == (22, 11)


@in_process
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "shape"}, "no column 'shape' .its trials have 'start_time', 'stop_time'"),
        ({"event": "object"}, "'object' holds no times.*use event="),
        ({"window": (0.3, 0.1)}, "a start and a later stop"),
        ({"window": (100, 101)}, "every feature of every sample is zero"),
    ],
)
def test_a_fault_is_named(path, options, message):
    with pytest.raises(ValueError, match=message):
        sm.io.read_samples(path, **OPTIONS | options)


@in_process
def test_conversion_factors_apply(tmp_path):
    file, counts = session(), GENERATOR.integers(-99, 99, (24, 3), dtype=np.int16)
    probe = file.create_electrode_group("probe", "test", "V4", file.create_device("rig"))
    for _ in range(3):
        file.add_electrode(group=probe, location="V4")
    electrodes = file.create_electrode_table_region([0, 1, 2], "all")
    scales = {"conversion": 0.5, "channel_conversion": [1.0, 2.0, 8.0], "offset": 3.0}
    series = pynwb.ecephys.ElectricalSeries(
        name="evoked", data=counts, electrodes=electrodes, rate=1.0, **scales
    )
    file.add_acquisition(series)
    file.add_trial_column("object", "object")
    for start, name in zip(STARTS, OBJECTS.tolist(), strict=True):
        file.add_trial(start, start + 1, object=name)
    samples = sm.io.read_samples(save(tmp_path / "gains.nwb", file), group="object").samples
    assert np.array_equal(samples.X, counts * [0.5, 1, 4] + 3)
    # The groups of the electrodes are not those of the trials.
    with pytest.raises(ValueError, match=r"trials/object.*use group="):
        sm.io.read_samples(tmp_path / "gains.nwb")
