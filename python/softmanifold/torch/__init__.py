"""Collects the activations of a PyTorch model, to analyse them layer by layer."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks

try:
    import torch
except ImportError as error:
    raise ImportError("softmanifold.torch needs PyTorch: pip install torch") from error

from softmanifold.torch._batches import batches, run
from softmanifold.torch._layers import find_layers
from softmanifold.torch._recorder import Pool, Recorder, Rows

__all__ = ["activations"]


def activations(
    model: torch.nn.Module,
    inputs: torch.Tensor | NDArray[Any] | Mapping[str, Any] | Iterable[Any],
    layers: str | int | Iterable[str | int],
    *,
    tokens: str | ArrayLike | Callable[[torch.Tensor], torch.Tensor] | None = None,
    max_features: int | None = 5000,
    batch_size: int = 32,
    seed: int = 0,
) -> dict[Any, Rows]:
    """Run a model in evaluation mode, and return each layer's output as one row per sample.

    Parameters
    ----------
    model : torch.nn.Module
        On any device. It is put back in the mode that it was in, through its ``train``.
    inputs : tensor or array of shape (n, ...), a mapping of them, or an iterable of batches
        A mapping, as from a Hugging Face tokenizer or processor, gives the model's keyword
        arguments, and its "attention_mask" marks the padding. Of a batch that is a tuple or list,
        as from a `DataLoader`, the first item is used. The results follow the order of the
        batches, so do not shuffle them.
    layers : str, int, or an iterable of them
        Names from ``model.named_modules()``; "" is the model itself. A number is a place in the
        model's stack of blocks, or else among its children: 0 is the first block, not the
        embedding, and -1 the last. Each layer must run once per batch, and put samples on its
        first axis. Of a tuple or dictionary of outputs, the first that is not a scalar is used.
    tokens : {"first", "last", "mean"}, int, sequence of length n, or callable, optional
        What to keep of an output of shape (sample, token, unit), once its padding is removed.
        A position counts a sample's real tokens, from 0 or back from -1. A sequence gives each
        sample a position, or several to average: a list of them, or a row of booleans that lines
        up with the padded input. A function is given one sample's real tokens, shape
        (token, unit). By default the output is flattened, which padded tokens do not allow.
    max_features : int or None
        A wider layer is projected at random to this width, keeping inner products on average.
    batch_size : int
        For a tensor, an array or a mapping.
    seed : int
        A layer's projection depends only on this, its name and its width.

    Returns
    -------
    dict of ndarray
        By the entries of `layers`, in their order: float32, shape (n, N).

    Notes
    -----
    The model runs without gradients, on its own device; only the CPU is tested. A compiled model
    runs uncompiled. A traced or scripted one is refused, as its layers run no hooks.

    Special tokens such as ``[CLS]`` and ``[SEP]`` count as real. An output with no axis of tokens,
    such as a pooler's, is kept whole whatever `tokens` is.

    The projection is made batch by batch. Each unit is added, with random signs, to eight features.
    That keeps lengths to about √(2 / max_features), as a Gaussian matrix would, in a small
    fraction of its memory.
    """
    modules = find_layers(model, layers)
    width = None if max_features is None else _checks.integer("max_features", max_features)
    seed = _checks.integer("seed", seed, minimum=0)
    pool = None if tokens is None else Pool(tokens)
    recorders = {key: Recorder(name, pool, width, seed) for key, (name, _) in modules.items()}
    n_samples = 0
    with contextlib.ExitStack() as hooks, _evaluating(model):
        for key, (_, module) in modules.items():
            hooks.callback(module.register_forward_hook(recorders[key].record).remove)
        for batch in batches(inputs, _checks.integer("batch_size", batch_size)):
            for recorder in recorders.values():
                recorder.batch = batch
            run(model, batch.inputs)
            for recorder in recorders.values():
                recorder.end_batch()
            n_samples = batch.start + batch.size
    if not n_samples:
        raise ValueError("inputs must hold at least one sample")
    if pool and pool.each is not None and len(pool.each) != n_samples:
        raise ValueError(f"tokens has {len(pool.each)} entries, but there are {n_samples} samples")
    return {key: np.concatenate(recorders.pop(key).blocks) for key in modules}


@contextlib.contextmanager
def _evaluating(model: torch.nn.Module) -> Iterator[None]:
    modes = [(module, module.training) for _, module in model.named_modules(remove_duplicate=False)]
    with contextlib.ExitStack() as undo, torch.no_grad():
        # Compiled code skips hooks that were added later. Whoever compiled has imported Dynamo.
        if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        # The fast path of nn.TransformerEncoder hands its layers ragged tensors.
        attention = torch.backends.mha
        undo.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        try:
            model.eval()
            yield
        finally:
            # Parents come first. An adapter that `eval` merged is taken out again only by `train`.
            for module, mode in modes:
                if module.training != mode:
                    module.train(mode)
