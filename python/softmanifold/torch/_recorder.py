"""Makes a row per sample of what a layer returns."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from softmanifold._base import _checks
from softmanifold.torch._batches import Batch, tensors

Rows = NDArray[np.float32]

# Each unit is added, with a random sign, to this many features. Inner products then vary as
# little as under a Gaussian matrix, which for one early layer of a ResNet would take gigabytes.
_FEATURES_PER_UNIT = 8
_POOLS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "first": lambda tokens: tokens[0],
    "last": lambda tokens: tokens[-1],
    "mean": lambda tokens: tokens.mean(0),
}


class Pool:
    """Reduces the real tokens of each sample to one vector."""

    def __init__(self, tokens: Any) -> None:
        self.each: list[Any] | None = None
        self.rule: Any = _checks.without_tensors("tokens", tokens)
        if isinstance(tokens, str):
            self.rule = _POOLS[_checks.choice("tokens", tokens, list(_POOLS))]
        elif isinstance(self.rule, Sequence) or np.ndim(self.rule):
            self.each = list(self.rule)

    def __call__(self, sample: int, output: torch.Tensor, is_real: torch.Tensor) -> torch.Tensor:
        """Return the vector of one sample, from its output and its row of the mask."""
        # The model saw the sample with its leading padding moved to the end.
        tokens = output[is_real.roll(-int(is_real.int().argmax()))]
        if not len(tokens):
            raise ValueError(f"sample {sample} has no tokens: its attention_mask is all zero")
        if callable(self.rule):
            return torch.as_tensor(self.rule(tokens))
        if self.each is not None and sample >= len(self.each):
            raise ValueError(f"tokens has {len(self.each)} entries, but there are more samples")
        given = np.atleast_1d(self.rule if self.each is None else self.each[sample])
        is_marks = given.dtype == bool and given.shape == is_real.shape
        places = np.flatnonzero(given[is_real.numpy()]) if is_marks else given
        count = len(tokens)
        is_whole = places.dtype.kind in "iu" and places.ndim == 1
        chosen = {
            place % count for place in places.tolist() if is_whole and -count <= place < count
        }
        if not 0 < len(chosen) == len(places):
            raise ValueError(
                f"tokens must choose among the {count} real tokens of sample {sample}, by distinct "
                f"positions or by {len(is_real)} booleans; got {given.tolist()}"
            )
        return tokens[sorted(chosen)].mean(0)


class Recorder:
    """Keeps the outputs of one layer."""

    batch: Batch

    def __init__(self, name: str, pool: Pool | None, max_features: int | None, seed: int) -> None:
        self.name, self.pool, self.max_features = name, pool, max_features
        self.blocks: list[Rows] = []
        self.pending: list[Rows] = []
        self.n_units: int | None = None
        self.entropy = [seed, zlib.crc32(name.encode())]

    def record(self, module: object, arguments: object, output: object) -> None:
        if (tensor := next(tensors(output), None)) is None:
            raise self._error(f"must return a tensor of samples, got {type(output).__name__}")
        if len(tensor) != self.batch.size:
            raise self._error(
                f"must put the {self.batch.size} samples of a batch on its first axis, "
                f"which has length {len(tensor)}"
            )
        rows = self._pooled(tensor.detach().cpu().float()).reshape(len(tensor), -1).numpy()
        self.n_units = self.n_units or rows.shape[1]
        if rows.shape[1] != self.n_units:
            raise self._error(
                f"gave {self.n_units} values per sample and then {rows.shape[1]}; it must run "
                "once per batch, on inputs of one size unless you choose tokens"
            )
        is_wide = self.max_features is not None and self.n_units > self.max_features
        # The next layer may overwrite its input.
        self.pending.append(rows @ self._projection if is_wide else rows.copy())

    def end_batch(self) -> None:
        if not self.pending:
            raise self._error("was not called when the model ran; name a module that is")
        if len(self.pending) > 1:
            raise self._error(
                f"ran {len(self.pending)} times for one batch; "
                "name a module that runs once, such as the block around it"
            )
        self.blocks.append(self.pending.pop())

    def _pooled(self, output: torch.Tensor) -> torch.Tensor:
        mask, shape = self.batch.mask, tuple(output.shape)
        if mask is None or mask.all():
            mask = torch.ones(shape[:2], dtype=torch.bool)
        elif self.pool is None and mask.shape[1] in shape[1:-1]:
            raise self._error(
                "has padding among its tokens; pass tokens='first', 'last', 'mean', positions "
                "or a function"
            )
        if self.pool is None or output.ndim < 3:
            return output
        if shape[:-1] != mask.shape:
            raise self._error(
                f"has shape {shape}, but tokens needs the axes (sample, token, unit), "
                "with as many tokens as the attention_mask if there is padding; if that mask is "
                "for another part of the model, pass this part alone, with its own inputs"
            )
        samples = enumerate(zip(output, mask, strict=True), self.batch.start)
        rows = [self.pool(sample, *pair) for sample, pair in samples]
        if len(shapes := {tuple(row.shape) for row in rows}) > 1:
            raise ValueError(f"tokens must return one shape for all samples, got {sorted(shapes)}")
        return torch.stack(rows).float()

    def _error(self, fault: str) -> ValueError:
        return ValueError(f"layer {self.name!r} {fault}")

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
