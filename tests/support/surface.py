"""Lists the public interface: python tests/support/surface.py > tests/data/public.txt

tests/data/released.txt is that list as of the last release, and is never regenerated.
"""

import ast
import importlib
import importlib.util
import inspect
import pkgutil
import re
import textwrap
import warnings

import numpy as np

import softmanifold
from softmanifold.cli import main

HAS_TORCH = importlib.util.find_spec("torch") is not None


def arguments(function):
    signature = inspect.signature(function)
    bare = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in signature.parameters.items()
        if name != "self" and not name.startswith("_")
    ]
    return str(inspect.Signature(bare))


def is_constructed(kind):
    """Only a class that documents its parameters is for users to construct."""
    return inspect.isclass(kind) and "Parameters\n" in (kind.__doc__ or "")


def instance_attributes(kind):
    try:
        nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind))))
    except OSError:  # A class that was made by a call has no source.
        return []
    stores = (n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
    return [node.attr for node in stores if ast.unparse(node.value) == "self"]


def describe_class(path, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("softmanifold")]
    names = {name for base in own for name in [*vars(base), *inspect.get_annotations(base)]}
    names.update(name for base in own for name in instance_attributes(base))
    names = sorted(name for name in names if not name.startswith("_"))
    # scikit-learn adds methods of its own to an estimator.
    names = [name for name in names if not re.fullmatch(r"set_\w+_request", name)]
    methods = [name for name in names if callable(getattr(kind, name, None))]
    call = arguments(kind) if is_constructed(kind) else ""
    yield f"{path}{call}: {' '.join(name for name in names if name not in methods)}".strip()
    for name in methods:
        yield f"{path}.{name}{arguments(getattr(kind, name))}"


def describe_tables():
    """Yield the columns of each result's tables, from the smallest runs that have them all."""
    sm, quiet = softmanifold, {"n_threads": 1, "progress": False}
    X = np.random.default_rng(0).normal(size=(12, 30))
    with warnings.catch_warnings(action="ignore"):
        sweep = sm.sweep(sm.Sphere(0.25, 2), [0.3, 0.6, 0.9], 1, [20, 30, 40], repeats=3, **quiet)
        results = [
            sweep,
            sm.extrapolate(sweep),
            sm.fit_sphere(sweep.select(n_features=40), n_threads=1),
            sm.finite_size_scaling(sm.Point(), [10, 20], "hard", repeats=10, **quiet),
            sm.overparameterized.sweep(n=5, d=100, spikes=1, ratio=10, repeats=2, **quiet),
            sm.analyze(sm.Samples(X, np.arange(12) // 3), predict=False, n_threads=1),
        ]
    for result in results:
        owner = f"{type(result).__module__.split('.')[1]}.{type(result).__name__}"
        for name in ("table", "summary"):
            table = getattr(result, name, None)
            table = table() if callable(table) else table
            if hasattr(table, "columns"):
                yield f"sm.{owner}.{name}.columns: {' '.join(table.columns)}"


def members():
    found = pkgutil.walk_packages(softmanifold.__path__, "softmanifold.")
    modules = [name for _, name, _ in found if "._" not in name and "torch" not in name]
    for name in ["softmanifold", *modules, *["softmanifold.torch"] * HAS_TORCH]:
        module = importlib.import_module(name)
        for member in (member for member in module.__all__ if not member.startswith("_")):
            yield f"{name}.{member}".replace("softmanifold", "sm", 1), getattr(module, member)


def describe():
    first_path = {}
    for path, value in members():
        if first_path.setdefault(id(value), path) != path:
            yield f"{path} = {first_path[id(value)]}"
        elif inspect.isclass(value):
            yield from describe_class(path, value)
        else:
            yield path + (arguments(value) if inspect.isfunction(value) else "")
    for name in main.list_commands(None):
        options = main.get_command(None, name).params
        yield " ".join(
            ["softmanifold", name, *(o for p in options for o in p.opts + p.secondary_opts)]
        )
    yield from describe_tables()


def parse(line):
    """Return a line's subject, its arguments, and its fields, columns or options."""
    subject, call, words = re.fullmatch(
        r"(softmanifold \S+|[\w.]+)(?:\((.*)\))?(?: = .*|:?(.*))", line
    ).groups()
    return subject, re.split(r", (?![^()]*\))", call) if call else [], set((words or "").split())


def broken_promises(released, present):
    """Return the released lines that a program could no longer rely on."""
    offered = {subject: rest for subject, *rest in map(parse, present)}

    def is_kept(subject, arguments, words):
        new_arguments, new_words = offered.get(subject, (None, None))
        if new_arguments is None:
            return False
        positional = arguments[: arguments.index("*")] if "*" in arguments else arguments
        added = set(new_arguments) - set(arguments)
        return (
            words <= new_words
            and new_arguments[: len(positional)] == positional
            and set(arguments) - {"*"} <= set(new_arguments)
            and all("=" in argument or argument.startswith("*") for argument in added)
        )

    return [line for line in released if not is_kept(*parse(line))]


if __name__ == "__main__":
    print(*describe(), sep="\n")
