"""What an installation offers: its types, and its behaviour without the optional packages."""

import ast
import importlib.resources
import inspect
import pickle
import re
from pathlib import Path

import pytest

import softmanifold as sm
from softmanifold._base._native import core
from support import surface
from support.processes import run_python

FILES = importlib.resources.files("softmanifold")


def public_names(thing):
    return {name for name in vars(thing) if not name.startswith("_")}


def test_the_stubs_name_all_that_the_core_offers():
    assert (FILES / "py.typed").is_file()
    stubs = ast.parse((FILES / "_core_generic.pyi").read_text("utf-8")).body
    declared = [node for node in stubs if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    declared = [node for node in declared if not node.name.startswith("_")]
    assert {node.name for node in declared} == public_names(core)
    for node in declared:
        if isinstance(node, ast.ClassDef):
            kind = getattr(core, node.name)
            # A method has a name, and a field or an enumeration's member begins with its own.
            members = {getattr(m, "name", None) or ast.unparse(m).split()[0] for m in node.body}
            members = {member.rstrip(":") for member in members} - {"__init__"}
            assert members == set(getattr(kind, "__members__", public_names(kind)))


def listed(name):
    return (Path(__file__).parent / "data" / name).read_text("utf-8").splitlines()


def test_the_public_interface_is_the_one_listed():
    assert list(surface.describe()) == [
        line for line in listed("public.txt") if surface.HAS_TORCH or "sm.torch" not in line
    ]


def test_the_public_interface_keeps_all_that_was_released():
    assert surface.broken_promises(listed("released.txt"), listed("public.txt")) == []


@pytest.mark.parametrize(
    ("present", "is_broken"),
    [
        ("sm.C(a, b=(1, 2), d=0, *, e=1, c=3): x y z", False),
        ("sm.D(a, b=(1, 2), *, c=3): x y", True),
        ("sm.C(a, b=(1, 2), *, c=3): x", True),
        ("sm.C(a, b=(1, 2)): x y", True),
        ("sm.C(a, b=(1, 3), *, c=3): x y", True),
        ("sm.C(a, d=0, b=(1, 2), *, c=3): x y", True),
        ("sm.C(a, b=(1, 2), *, c=3, e): x y", True),
    ],
)
def test_only_optional_additions_keep_a_promise(present, is_broken):
    assert bool(surface.broken_promises(["sm.C(a, b=(1, 2), *, c=3): x y"], [present])) == is_broken


def test_signatures_read_cleanly():
    for path, value in surface.members():
        if inspect.isfunction(value) or surface.is_constructed(value):
            signature = str(inspect.signature(value))
            assert not re.search(r"numpy\._typing|softmanifold\.", signature), path


def test_the_pickles_of_the_first_release_find_their_classes():
    for module, name in [("_solution", "Solution"), ("_classifier", "Classifier")]:
        assert pickle.loads(f"csoftmanifold.{module}\n{name}\n.".encode()) is getattr(sm, name)


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "torch", "dask", "distributed"]))
import numpy as np, softmanifold as sm
"""


def test_the_library_needs_no_optional_package():
    run = run_python(f"""{WITHOUT_EXTRAS}
[getattr(sm, name) for name in dir(sm)]
table = sm.sweep(sm.Point(), 0.5, 1, n_features=20, repeats=2, n_threads=1).table
samples = sm.Samples(np.random.default_rng(0).normal(size=(12, 30)), np.arange(12) // 3)
print(*set(table["status"]), sm.analyze(samples, predict=False).capacity.hard > 0)
""")
    assert run.stdout.split() == ["optimal", "True"], run.stderr


@pytest.mark.parametrize(
    ("use", "command"),
    [
        ("sm.sklearn", "pip install 'scikit-learn"),
        ("sm.torch", "pip install torch"),
        (
            "sm.sweep(sm.Point(), 1, 1, n_features=9, cluster='tcp://127.0.0.1:9')",
            "pip install 'dask",
        ),
    ],
)
def test_a_missing_package_is_named_with_its_install_command(use, command):
    assert command in run_python(WITHOUT_EXTRAS + use).stderr.splitlines()[-1]
