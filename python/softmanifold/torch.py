"""Collects the activations of a PyTorch model, to analyse them layer by layer."""

from __future__ import annotations

import contextlib
import functools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from softmanifold._base import _checks

try:
    import torch
except ImportError as error:
    raise ImportError("softmanifold.torch needs PyTorch: pip install torch") from error

__all__ = ["activations"]

_Rows = NDArray[np.float32]

# Each unit is added, with a random sign, to this many features. Inner products then vary as
# little as under a Gaussian matrix, which for one early layer of a ResNet would take gigabytes.
_FEATURES_PER_UNIT = 8


def activations(
    model: torch.nn.Module,
    inputs: torch.Tensor | NDArray[Any] | Iterable[Any],
    layers: str | Sequence[str],
    *,
    max_features: int | None = 5000,
    batch_size: int = 32,
    seed: int = 0,
) -> dict[str, _Rows]:
    """Run a model in evaluation mode, and return the flattened output of each named layer.

    Parameters
    ----------
    model : torch.nn.Module
        On any device. It is left in the mode that it was in.
    inputs : tensor or array of shape (n, ...), or an iterable of batches
        Of a batch that is a tuple or list, as from a `DataLoader`, the first item is used. The
        results follow the order of the batches, so do not shuffle them.
    layers : str or sequence of str
        Names from ``model.named_modules()``; "" is the model itself. Each must run once per
        batch, and put samples on its first axis. Of several outputs, the first is used.
    max_features : int or None
        A wider layer is projected at random to this width, keeping inner products on average.
    batch_size : int
        For a tensor or an array.
    seed : int
        A layer's projection depends only on this, its name and its width.

    Returns
    -------
    dict of str to ndarray
        In the order of `layers`: float32, shape (n, N).
    """
    modules = _modules(model, [layers] if isinstance(layers, str) else list(layers))
    width = None if max_features is None else _checks.integer("max_features", max_features)
    seed = _checks.integer("seed", seed, minimum=0)
    recorders = {name: _Recorder(name, width, seed) for name in modules}
    batches = _batches(inputs, _checks.integer("batch_size", batch_size))
    n_samples = 0
    with contextlib.ExitStack() as undo, torch.no_grad():
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        for name, module in modules.items():
            undo.callback(module.register_forward_hook(recorders[name].record).remove)
        model.eval()
        for batch in batches:
            model(_like_weights(batch, model))
            n_samples += len(batch)
            for recorder in recorders.values():
                recorder.end_batch(len(batch))
    if not n_samples:
        raise ValueError("inputs must hold at least one sample")
    return {name: np.concatenate(recorders.pop(name).blocks) for name in modules}


class _Recorder:
    """Keeps the outputs of one layer."""

    def __init__(self, name: str, max_features: int | None, seed: int) -> None:
        self.name, self.max_features = name, max_features
        self.blocks: list[_Rows] = []
        self.pending: list[_Rows] = []
        self.n_units: int | None = None
        self.entropy = [seed, zlib.crc32(name.encode())]

    def record(self, module: object, arguments: object, output: Any) -> None:
        if isinstance(output, tuple | list) and output:
            output = output[0]
        if not isinstance(output, torch.Tensor) or output.ndim == 0:
            raise ValueError(
                f"layer {self.name!r} must return a tensor of samples, got {type(output).__name__}"
            )
        rows = output.detach().reshape(len(output), -1).cpu().float().numpy()
        self.n_units = self.n_units or rows.shape[1]
        if rows.shape[1] != self.n_units:
            raise ValueError(
                f"layer {self.name!r} gave {self.n_units} values per sample and then "
                f"{rows.shape[1]}; it must run once per batch, on inputs of one size"
            )
        is_wide = self.max_features is not None and self.n_units > self.max_features
        # The next layer may overwrite its input.
        self.pending.append(rows @ self._projection if is_wide else rows.copy())

    def end_batch(self, n_samples: int) -> None:
        if len(self.pending) != 1:
            raise ValueError(
                f"layer {self.name!r} ran {len(self.pending)} times for one batch; "
                "name a module that runs once, such as the block around it"
            )
        if len(rows := self.pending.pop()) != n_samples:
            raise ValueError(
                f"layer {self.name!r} must put the {n_samples} samples of a batch on its first "
                f"axis, which has length {len(rows)}"
            )
        self.blocks.append(rows)

    @functools.cached_property
    def _projection(self) -> Any:
        assert self.n_units
        assert self.max_features
        rng = np.random.default_rng(self.entropy)
        count = self.n_units * _FEATURES_PER_UNIT
        values = (rng.choice([-1, 1], count) / np.sqrt(_FEATURES_PER_UNIT)).astype(np.float32)
        features = rng.integers(self.max_features, size=count)
        starts = np.arange(0, count + 1, _FEATURES_PER_UNIT)
        return sparse.csr_array((values, features, starts), shape=(self.n_units, self.max_features))


def _modules(model: torch.nn.Module, layers: list[str]) -> dict[str, torch.nn.Module]:
    if not isinstance(model, torch.nn.Module):
        raise ValueError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    known = dict(model.named_modules(remove_duplicate=False))
    unknown = [name for name in layers if not isinstance(name, str) or name not in known]
    if unknown or not layers:
        raise ValueError(f"layers must name modules of the model, {list(known)}; got {unknown}")
    return {name: known[name] for name in layers}


def _batches(inputs: Any, batch_size: int) -> Iterator[torch.Tensor]:
    if isinstance(inputs, torch.Tensor | np.ndarray):
        whole = inputs
        inputs = (whole[start : start + batch_size] for start in range(0, len(whole), batch_size))
    for item in inputs:
        batch = item[0] if isinstance(item, tuple | list) else item
        if not isinstance(batch, torch.Tensor | np.ndarray):
            raise ValueError(f"inputs must give tensors or arrays, got {type(batch).__name__}")
        # A copy, as a model may overwrite its input.
        yield batch.clone() if isinstance(batch, torch.Tensor) else torch.from_numpy(batch.copy())


def _like_weights(batch: torch.Tensor, model: torch.nn.Module) -> torch.Tensor:
    weights = next(model.parameters(), batch)
    is_real = batch.is_floating_point() and weights.is_floating_point()
    return batch.to(weights.device, weights.dtype if is_real else batch.dtype)
