import json
import os
import random
import stat
from pathlib import Path

import numpy as np
import pytest

import softmanifold as sm

# Users hold files like this one. Never regenerate it: a new format gets a new fixture.
VERSION_1 = Path(__file__).parent / "data" / "version-1.classifier.json"
VERSION_2 = VERSION_1.with_name("version-2.classifier.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.json"


def test_version_1_always_loads():
    classifier = sm.Classifier.load(VERSION_1)
    assert classifier.weights.tolist() == [0.1 + 0.2, -2.0, 1e-300]
    assert classifier.intercept == -0.25
    assert classifier.feature_names == ("rate", "width", "count")
    assert classifier.predict([[1, 0, 0], [0, 1, 0]]).tolist() == ["007", "bête"]


def test_a_file_from_the_first_release_opens_whole_and_is_written_the_same(path):
    # Its `fit --intercept` wrote this for the two points ±(3, 4) + (1, 0), at c = 10.
    written = VERSION_1.with_name("release-0.1.0.classifier.json")
    classifier = sm.Classifier.load(written)
    weights = np.array([3, 4]) * 20 / 501
    assert classifier.weights == pytest.approx(weights)
    assert classifier.intercept == pytest.approx(-weights[0])
    assert (classifier.classes, classifier.feature_names) == (("bête", "chose"), ("size", "fur"))
    classifier.save(path)
    assert path.read_text() == written.read_text()


def test_only_more_than_two_classes_need_version_2(path):
    sm.Classifier.load(VERSION_1).save(path)
    assert json.loads(path.read_text()) == json.loads(VERSION_1.read_text())
    classifier = sm.Classifier.load(VERSION_2)
    assert classifier.predict([[2, 0], [0, 2], [0, 0]]).tolist() == ["cat", "cup", "oak"]
    classifier.save(path)
    assert json.loads(path.read_text()) == json.loads(VERSION_2.read_text())


def mutations(original, rng):
    """Yield the file with bytes damaged, and with any one or two of its values replaced."""
    odd = [None, True, 0, 1, 2, -1, 10**30, 10**400, 1e308, np.nan, "", "a\nb", "\ud800", "x" * 999]
    odd += [
        {},
        [],
        *([item] * count for item in [*odd, [], [1], [1, 2], [[1]]] for count in (2, 3)),
    ]
    odd += [[10**30, 1], [10**400, 0.5], [[1], [1, 2], []], ["\ud800", "\0"], list(range(999))]
    for _ in range(400):
        damaged, start = bytearray(original), rng.randrange(len(original))
        damaged[start : start + rng.randrange(3)] = rng.choice([rng.randbytes(1), b"9", b"[", b""])
        yield damaged
        document = json.loads(original)
        for key in rng.sample(list(document)[1:], rng.choice([1, 2])):
            is_inner = isinstance(document[key], list) and rng.random() < 0.5
            owner, place = (document[key], -1) if is_inner else (document, key)
            owner[place] = rng.choice(odd)
        yield json.dumps(document).encode()


@pytest.mark.parametrize("fixture", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_any_file_gives_a_classifier_that_works_or_one_short_line(path, fixture):
    messages, n_loaded = [], 0
    for content in mutations(fixture.read_bytes(), random.Random(0)):
        path.write_bytes(content)
        try:
            classifier = sm.Classifier.load(path)
        except ValueError as error:
            messages.append(str(error).replace(str(path), ""))
        else:
            n_loaded += 1
            assert classifier.predict(np.zeros(classifier.weights.shape[-1])).item() in (
                classifier.classes
            )
    assert min(n_loaded, len(messages)) > 30
    assert [text for text in messages if not text.isprintable() or len(text) > 400] == []


def test_every_bit_survives(path):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200)
    weights[:3] = -0.0, 5e-324, np.finfo(float).max
    sm.Classifier(weights, 1 / 3).save(path)
    loaded = sm.Classifier.load(path)
    assert loaded.weights.tobytes() == weights.tobytes()
    assert (loaded.intercept, loaded.classes, loaded.feature_names) == (1 / 3, (-1, 1), None)


@pytest.mark.parametrize("classes", [("NA", "猫"), (False, True), (0, 1), (0.5, 2.0), ("0", "1")])
@pytest.mark.parametrize("container", [tuple, np.array, lambda names: tuple(np.array(names))])
def test_class_names_keep_their_type(path, classes, container):
    sm.Classifier([1.0], classes=container(classes)).save(path)
    assert repr(sm.Classifier.load(path).classes) == repr(classes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "format version 3.*upgrade"),
        ({"version": 2}, "intercept must be a list"),
        ({"classes": ["a", "b", "c"]}, "a row of weights each"),
        ({"version": "1"}, "version must be a positive integer, got '1'"),
        ({"format": "other"}, "lacks the entry"),
        ({"weights": ["1", 2, 3]}, "weights must be a list of numbers"),
        ({"weights": [1, np.nan, 3]}, "weights must be finite"),
        ({"weights": [1, 10**400, 3]}, "too large"),
        ({"weights": []}, "weights must not be empty"),
        ({"weights": [1, 2]}, "feature_names must have 2 entries"),
        ({"intercept": None}, "intercept must be a number"),
        ({"classes": ["a", "a"]}, "two different names"),
        ({"classes": "ab"}, "classes must be a list"),
        ({"feature_names": [1, 2, 3]}, "feature_names must be null or"),
    ],
)
def test_a_wrong_entry_is_named(path, change, message):
    path.write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ValueError, match=f"cannot load classifier .*saved.json.*{message}"):
        sm.Classifier.load(path)


def test_a_missing_entry_is_named_and_an_unknown_one_ignored(path):
    document = json.loads(VERSION_1.read_text()) | {"note": "pilot"}
    path.write_text(json.dumps(document))
    assert sm.Classifier.load(path).intercept == -0.25
    del document["intercept"]
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="'intercept' is missing"):
        sm.Classifier.load(path)


@pytest.mark.parametrize(
    "content",
    [b"", VERSION_1.read_bytes()[:-20], b"\x80\x04\x95", b"[" * 100_000],
    ids=["empty", "truncated", "binary", "nested"],
)
def test_a_damaged_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="damaged or is not JSON"):
        sm.Classifier.load(path)


@pytest.mark.parametrize("content", [b" " * 200_000, b"[" + b"[]," * 10_000], ids=["long", "lists"])
def test_what_would_not_fit_in_memory_is_not_parsed(path, monkeypatch, content):
    monkeypatch.setattr("softmanifold._base._checks.memory_limit", lambda: 1e6)
    path.write_bytes(content)
    with pytest.raises(ValueError, match="reading it would need"):
        sm.Classifier.load(path)


def test_what_could_not_be_loaded_is_not_saved(path):
    with pytest.raises(ValueError, match="classes must be"):
        sm.Classifier([1.0], classes=(None, 1)).save(path)
    assert not path.exists()


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*saved\.json"):
        sm.Classifier([1.0]).save(path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_saving_keeps_links_modes_and_pipes(path):
    link, pipe = path.with_name("link"), path.with_name("pipe")
    path.touch(mode=0o600)
    link.symlink_to(path)
    sm.Classifier([2.0]).save(link)
    assert sm.Classifier.load(path).weights.tolist() == [2.0]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with pytest.raises(ValueError, match="not a file"):
        sm.Classifier([2.0]).save(pipe)
    assert pipe.is_fifo()
