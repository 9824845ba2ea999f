"""Cuts inputs into batches, and feeds them to a model."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from softmanifold._base import _checks

# What a tokenizer adds on request, and no model takes.
_BOOKKEEPING = ("offset_mapping", "special_tokens_mask", "length", "overflow_to_sample_mapping")


@dataclass(frozen=True)
class Batch:
    """The inputs of the samples from `start` on."""

    inputs: torch.Tensor | dict[str, Any]
    start: int
    size: int
    mask: torch.Tensor | None = None
    """The real tokens as the user padded them, shape (size, T)."""


def tensors(value: object) -> Iterator[torch.Tensor]:
    """Yield the tensors in nested outputs, except scalars such as a loss."""
    if isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors(item)
    elif isinstance(value, torch.Tensor) and value.ndim:
        yield value


def batches(inputs: Any, batch_size: int) -> Iterator[Batch]:
    """Yield the batches of anything that `activations` takes."""
    if isinstance(inputs, torch.Tensor | np.ndarray | Mapping):
        inputs = _slices(_numeric(inputs) if isinstance(inputs, Mapping) else inputs, batch_size)
    start = 0
    for item in inputs:
        given = item[0] if isinstance(item, tuple | list) else item
        batch = _numeric(given) if isinstance(given, Mapping) else _tensor(given)
        mask = batch.get("attention_mask") if isinstance(batch, dict) else None
        if isinstance(mask, torch.Tensor) and mask.ndim == 1:
            raise ValueError(
                f"inputs must be batches, with an attention_mask of shape (sample, token), got "
                f"{tuple(mask.shape)}; tokenize a list of texts, or use a DataLoader"
            )
        mask = mask.cpu() != 0 if isinstance(mask, torch.Tensor) and mask.ndim == 2 else None
        size = len(next(tensors(batch), []))
        yield Batch(batch if mask is None else _right_padded(batch, mask), start, size, mask)
        start += size


def _slices(whole: Any, size: int) -> Iterator[Any]:
    if not isinstance(whole, dict):
        return (whole[start : start + size] for start in range(0, len(whole), size))
    lengths = {key: len(value) for key, value in whole.items() if getattr(value, "ndim", 0)}
    if len(set(lengths.values())) != 1:
        raise ValueError(f"inputs must hold arrays with one row per sample, got lengths {lengths}")
    return (
        whole | {key: whole[key][start : start + size] for key in lengths}
        for start in range(0, max(lengths.values()), size)
    )


def _numeric(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that are for the model, with lists and arrays as tensors."""
    kept = {key: value for key, value in inputs.items() if key not in _BOOKKEEPING}
    for key, value in list(kept.items()):
        if isinstance(value, list | np.ndarray):
            try:
                kept[key] = torch.tensor(_checks.real_array(key, value))
            except ValueError:
                if not isinstance(value[0], str):
                    raise ValueError(
                        f"inputs[{key!r}] must be a rectangular array of numbers; "
                        "give a tokenizer padding=True"
                    ) from None
                del kept[key]
    return kept


def _tensor(batch: object) -> torch.Tensor:
    if not isinstance(batch, torch.Tensor | np.ndarray):
        raise ValueError(
            "inputs must give tensors, arrays, or what a tokenizer or processor returns, "
            f"got {type(batch).__name__}"
        )
    return batch if isinstance(batch, torch.Tensor) else torch.from_numpy(batch.copy())


def _right_padded(inputs: dict[str, Any], mask: torch.Tensor) -> dict[str, Any]:
    """Move leading padding to the end, where it cannot shift the positions of real tokens."""
    rows, length = torch.arange(len(mask))[:, None], mask.shape[1]
    columns = (torch.arange(length) + mask.int().argmax(1, keepdim=True)) % length
    return inputs | {
        key: value[rows, columns]
        for key, value in inputs.items()
        if getattr(value, "shape", ())[:2] == mask.shape and not key.startswith("decoder_")
    }


def run(model: torch.nn.Module, inputs: torch.Tensor | dict[str, Any]) -> None:
    """Call the model, with the entries of a mapping that it takes."""

    def prepared(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        weights = next(model.parameters(), value)
        is_real = value.is_floating_point() and weights.is_floating_point()
        # A copy, as a model may overwrite its input.
        return value.to(weights.device, weights.dtype if is_real else value.dtype, copy=True)

    if not isinstance(inputs, dict):
        model(prepared(inputs))
        return
    names = inspect.signature(getattr(model, "_orig_mod", model).forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in names.values())
    if not (keys := [key for key in inputs if takes_any or key in names]):
        raise ValueError(f"inputs has {list(inputs)}, but the model's arguments are {list(names)}")
    # A collator's class per sample is only for a loss, which fails unless it suits the model.
    is_needed = "labels" in names and names["labels"].default is inspect.Parameter.empty
    if getattr(inputs.get("labels"), "ndim", 0) == 1 and not is_needed:
        keys = [key for key in keys if key != "labels"]
    model(**{key: prepared(inputs[key]) for key in keys})
