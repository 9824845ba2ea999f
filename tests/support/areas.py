"""Simulated brain areas that are alike, for checking the intervals of `compare`."""

import numpy as np

import softmanifold as sm


def gaussian(generator, n_trials, n_neurons, noise=1.0, n_objects=8, tuning=None):
    """Fresh neurons, unless their `tuning` is given, with independent noise."""
    if tuning is None:
        tuning = generator.standard_normal((n_objects, n_neurons))
    groups = np.repeat(np.arange(len(tuning)), n_trials)
    return sm.Samples(tuning[groups] + generator.normal(0, noise, (len(groups), n_neurons)), groups)


def spiking(generator, n_trials, n_neurons):
    """Poisson counts with skewed rates, tuning to an angle, and gains that the neurons share."""
    groups = np.repeat(np.arange(len(n_trials)), n_trials)
    angles = 2 * np.pi * np.arange(len(n_trials))[:, None] / len(n_trials)
    tuning = 0.4 * np.cos(angles - generator.uniform(0, 2 * np.pi, n_neurons))
    tuning += generator.normal(0, 0.3, tuning.shape) + generator.normal(2, 0.5, n_neurons)
    gains = generator.normal(0, 0.1, (len(groups), 2)) @ generator.normal(1, 1, (2, n_neurons))
    return sm.Samples(generator.poisson(np.exp(tuning[groups] + gains)), groups)


def new_neurons(generator, noise=1.0):
    return gaussian(generator, 10, 80), gaussian(generator, 14, 120, noise)


def new_spiking_neurons(generator):
    """So few neurons that half of them need subsets, with unequal counts in each area."""
    counts = np.resize([6, 9, 12], 9)
    return spiking(generator, counts, 60), spiking(generator, counts[::-1] + 2, 36)


def new_trials(generator):
    tuning = generator.standard_normal((8, 80))
    return tuple(gaussian(generator, n_trials, 80, tuning=tuning) for n_trials in (10, 16))


def new_recordings(generator):
    """Four recordings, whose quality varies both together and for each area."""
    noises = np.exp(generator.normal(0, 0.2, 4) + generator.normal(0, 0.1, (2, 4)))
    return tuple(
        [gaussian(generator, generator.integers(6, 13), generator.integers(50, 90), x) for x in own]
        for own in noises
    )


def rejections(draw, count, **options):
    """Return, for each measure, the share of `count` pairs whose interval leaves out zero."""
    found = []
    for seed in range(count):
        sets = dict(zip("AB", draw(np.random.default_rng([1, seed])), strict=True))
        rows = sm.compare(sets, seed, shuffle=False, n_threads=1, **options).differences
        assert (rows["low"] < rows["high"]).all()
        found.append((rows["low"] > 0) | (rows["high"] < 0))
    return dict(zip(rows["measure"], np.mean(found, axis=0).tolist(), strict=True))
