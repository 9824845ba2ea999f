"""Measures which kind of slack generalises best, and `ManifoldSVCCV` against `LinearSVC`.

Run as ``python bench/slack_choice.py [REPEATS]``. It prints the table of docs/ecosystem.md, and
fails if `ManifoldSVCCV` is, on average, more than a point behind an untuned `LinearSVC`.
"""

import sys
from functools import partial

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.svm import LinearSVC

from softmanifold.sklearn import ManifoldSVCCV

SLACKS = ("point", "manifold", "center")


def split(manifolds, labels, n_train):
    """Return (X, y, groups) for the first manifolds of an array (P, M, N), and for the rest."""
    groups = np.repeat(np.arange(len(manifolds)), manifolds.shape[1])
    X, y = manifolds.reshape(len(groups), -1), labels[groups]
    return [(X[rows], y[rows], groups[rows]) for rows in (groups < n_train, groups >= n_train)]


def augmented_digits(rng, n_train, n_classes):
    """Each image with four shifts of a pixel and four rotations. Two classes are odd and even."""
    digits = load_digits()
    order = rng.permutation(len(digits.target))
    images = digits.images[order]
    shifts = [(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 0, -1), (0, -1, 0)]
    views = [ndimage.shift(images, shift, order=0) for shift in shifts]
    views += [ndimage.rotate(images, a, (1, 2), reshape=False, order=1) for a in (-15, -7, 7, 15)]
    return split(np.stack(views, axis=1), digits.target[order] % n_classes, n_train)


def rare_views(rng, n_train, reach=4):
    """Clouds of 20 samples in N = 20. Two features tell the class, but one misleads in one view."""
    labels = np.arange(n_train + 2000) % 2
    signs = 2 * labels[:, np.newaxis] - 1
    clouds = rng.normal(size=(len(labels), 1, 20)) + 0.3 * rng.normal(size=(len(labels), 20, 20))
    clouds[:, :, :2] += 2 * signs[:, np.newaxis]
    clouds[:, :1, 0] -= reach * signs
    return split(clouds, labels, n_train)


def error(model, scoring, X, y, groups):
    is_wrong = model.predict(X) != y
    if scoring == "sample":
        return is_wrong.mean()
    return len(np.unique(groups[is_wrong])) / len(np.unique(groups))


def errors(train, test, scoring):
    """Return the test errors of LinearSVC, of each slack at its chosen c, and of the choice."""
    tuned = [ManifoldSVCCV(slack=slack, scoring=scoring).fit(*train) for slack in SLACKS]
    # The folds are the same, so this is what a search over all three would return.
    chosen = min(tuned, key=lambda model: model.cv_error_)
    models = [LinearSVC().fit(*train[:2]), *tuned, chosen]
    return [100 * error(model, scoring, *test) for model in models]


TASKS = {
    "Digits, odd against even, P = 300": partial(augmented_digits, n_train=300, n_classes=2),
    "Digits, ten classes, P = 100": partial(augmented_digits, n_train=100, n_classes=10),
    "Round clouds, P = 100": partial(rare_views, n_train=100, reach=0),
    "Clouds with a rare bad view, P = 100": partial(rare_views, n_train=100),
}

if __name__ == "__main__":
    seeds, deficits = range(int(sys.argv[1]) if len(sys.argv) > 1 else 10), []
    print(
        "| Task | Errors on | `LinearSVC` | Point | Manifold | Centre | `ManifoldSVCCV` |", end=""
    )
    print(" Manifold − point |\n" + "|---" * 8 + "|")
    for name, draw in TASKS.items():
        data = [draw(np.random.default_rng(seed)) for seed in seeds]
        for scoring in ("sample", "manifold"):
            table = np.array([errors(*pair, scoring) for pair in data])
            means, gain = table.mean(axis=0), table[:, 2] - table[:, 1]
            cells = [name if scoring == "sample" else "", f"{scoring}s"]
            cells += [f"{mean:.1f}" for mean in means]
            cells += [f"{gain.mean():+.1f} ± {gain.std(ddof=1) / np.sqrt(len(gain)):.1f}"]
            print("|", " | ".join(cells), "|", flush=True)
            deficits.append(means[-1] - means[0])
    sys.exit(int(max(deficits) > 1))
