"""Finds the layers of a model by name or number."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from softmanifold._base._text import listing

_CONTAINERS = (torch.nn.Sequential, torch.nn.ModuleList)


def find_layers(model: torch.nn.Module, layers: Any) -> dict[Any, tuple[str, torch.nn.Module]]:
    """Return the name and the module of each layer."""
    if not isinstance(model, torch.nn.Module):
        raise ValueError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    known = dict(model.named_modules(remove_duplicate=False))
    # torch.compile wraps a model, which keeps the names that it had.
    known |= {name.replace("_orig_mod.", ""): module for name, module in known.items()}
    layers = layers.tolist() if hasattr(layers, "tolist") else layers
    keys = (
        list(layers) if isinstance(layers, Iterable) and not isinstance(layers, str) else [layers]
    )
    names = [_block(model, int(key)) if _is_number(key) else key for key in keys]
    unknown = [name for name in names if not isinstance(name, str) or name not in known]
    if unknown or not names:
        # A transformer has hundreds of modules, and a user often gives only the end of a name.
        near = [name for name in known for each in unknown if name.endswith(f".{each}")]
        hint = f"; did you mean {listing(map(repr, near), limit=6)}?" if near else ""
        shown = listing(map(repr, known))
        raise ValueError(f"layers must name modules of the model, [{shown}]; got {unknown}{hint}")
    for name in names:
        is_inside = name and isinstance(known[name.rpartition(".")[0]], torch.jit.ScriptModule)
        if is_inside or isinstance(known[name], torch.jit.RecursiveScriptModule):
            raise ValueError(
                f"layer {name!r} is traced or scripted, so it runs no hooks; "
                "pass the model as it was before torch.jit"
            )
    return {key: (name, known[name]) for key, name in zip(keys, names, strict=True)}


def _is_number(key: object) -> bool:
    return isinstance(key, int | np.integer) and not isinstance(key, bool)


def _block(model: torch.nn.Module, number: int) -> str:
    """Return the name of a numbered layer."""
    prefix = ""
    while len(model._modules) == 1 and not isinstance(model, _CONTAINERS):
        ((name, child),) = model._modules.items()
        if not child._modules:
            break
        prefix, model = f"{prefix}{name}.", child
    stacks = {} if isinstance(model, _CONTAINERS) else dict(_stacks(model, prefix))
    if len(stacks) > 1:
        examples = ", ".join(repr(f"{name}0") for name in stacks)
        raise ValueError(
            f"layer {number} is ambiguous, as the model has {len(stacks)} stacks of blocks; "
            f"give names, such as {examples}"
        )
    prefix, stack = next(iter(stacks.items()), (prefix, model))
    names = [f"{prefix}{name}".replace("_orig_mod.", "") for name in stack._modules]
    if not -len(names) <= number < len(names):
        raise ValueError(
            f"layers must count from 0 among the {len(names)} in {names}; got {number}"
        )
    return names[number]


def _stacks(model: torch.nn.Module, prefix: str) -> Iterator[tuple[str, torch.nn.Module]]:
    """Yield each outermost ModuleList, or Sequential that repeats one kind of block."""
    for name, child in model.named_children():
        kinds = [type(block) for block in child.children()]
        is_repeated = isinstance(child, _CONTAINERS) and len(set(kinds)) == 1 < len(kinds)
        if is_repeated or (kinds and isinstance(child, torch.nn.ModuleList)):
            yield f"{prefix}{name}.", child
        else:
            yield from _stacks(child, f"{prefix}{name}.")
