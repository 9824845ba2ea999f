"""Follow the capacity of words in context through the layers of distilgpt2.

    pip install torch transformers
    python docs/examples/distilgpt2_words.py

Each manifold is one word, and its samples are that word at the end of passages from the docstrings
of Python's standard library.
"""

import argparse
import ast
import re
import sysconfig
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from transformers import AutoModel, AutoTokenizer

import softmanifold as sm

MODEL = "distilbert/distilgpt2"
LAYERS = {"drop": "embedding", **{block: f"block {block + 1}" for block in range(6)}}
SHORTEST, LONGEST = 3, 12  # Words in a passage.


def docstrings():
    """Yield those of the standard library's top-level modules, without importing any."""
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                yield ast.get_docstring(node) or ""


def passages(tokenizer, n_words, n_contexts):
    """Return the commonest words that are one token long, and different passages ending in each."""
    found = defaultdict(set)
    for docstring in docstrings():
        for run in re.findall(r"[A-Za-z][a-z]*(?:[,.]?\s+[A-Za-z][a-z]*\b)+", docstring):
            words = run.split()
            for end in range(SHORTEST, len(words) + 1):
                found[words[end - 1]].add(" ".join(words[max(0, end - LONGEST) : end]))
    common = sorted(found, key=lambda word: (-len(found[word]), word))
    words = [w for w in common if w.islower() and len(tokenizer.tokenize(f" {w}")) == 1][:n_words]
    rng = np.random.default_rng(0)
    chosen = {word: rng.permutation(sorted(found[word]))[:n_contexts] for word in words}
    return zip(*((word, str(text)) for word in words for text in chosen[word]), strict=True)


def word_manifolds(n_words=50, n_contexts=40):
    """Return the samples of each layer."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL, pad_token="<|endoftext|>")
    model = AutoModel.from_pretrained(MODEL)
    words, texts = passages(tokenizer, n_words, n_contexts)
    inputs = tokenizer(list(texts), padding=True, return_tensors="pt")
    activations = sm.torch.activations(model, inputs, list(LAYERS), tokens="last")
    return {LAYERS[layer]: sm.Samples(X, words) for layer, X in activations.items()}


def main():
    """Collect the activations, analyse them and plot."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=int, default=50, help="manifolds")
    parser.add_argument("--contexts", type=int, default=40, help="samples per manifold")
    parser.add_argument("--output", default="distilgpt2_words.png", help="file for the plot")
    options = parser.parse_args()

    layers = word_manifolds(options.words, options.contexts)
    results = sm.analyze(
        layers, shuffle=True, n_repeats=2, soft=False, predict=False, progress=True
    )

    for name, result in results.items():
        print(f"{name:10} {result}")
    figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
    for ax, quantity in zip(
        axes.flat, ["hard", "radius", "dimension", "axis_alignment"], strict=True
    ):
        sm.plot.layers(results, ax, y=quantity, ordered=True)
    figure.savefig(options.output, dpi=80)


if __name__ == "__main__":
    main()
