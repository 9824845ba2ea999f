"""Gaussian features with a diagonal covariance, labelled by a linear teacher."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold.overparameterized import _arguments
from softmanifold.theory._arguments import in_range

# Products of a few such numbers stay within float64.
_SMALLEST, _LARGEST = 1e-60, 1e60
_BYTES_PER_LEVEL = 64

Teacher = int | Mapping[int, float] | ArrayLike


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Spectrum:
    """The variances λ₁…λ_d of independent Gaussian features.

    Runs of equal variances are stored once, so an isotropic or bilevel spectrum takes no memory at
    any d. ``np.asarray(spectrum)`` lists all d.

    Parameters
    ----------
    eigenvalues : array_like, shape (d,)
        From 1e-60 to 1e60, in the order of the features.

    Attributes
    ----------
    levels, counts : ndarray, shape (n_levels,)
        The variance and the length of each run.
    """

    levels: Floats
    counts: Integers

    def __init__(self, eigenvalues: ArrayLike) -> None:
        values = _checks.frozen_copy("spectrum", eigenvalues, ["feature"])
        if (wrong := np.flatnonzero((values < _SMALLEST) | (values > _LARGEST))).size:
            raise ValueError(
                f"spectrum must be positive, from 1e-60 to 1e60; got {values[wrong[0]]} "
                f"at feature {wrong[0]}"
            )
        starts = np.flatnonzero(np.diff(values, prepend=0.0))
        self._store(values[starts], np.diff(starts, append=len(values)))

    @classmethod
    def isotropic(cls, d: int) -> Self:
        """Make `d` variances of 1."""
        return cls._from_runs([1.0], [_arguments.size("d", d)])

    @classmethod
    def bilevel(cls, d: int, spikes: int, ratio: float) -> Self:
        """Make `spikes` variances of 1, followed by ``d - spikes`` of ``1 / ratio``."""
        d, spikes = _arguments.size("d", d), _arguments.size("spikes", spikes)
        ratio = _arguments.single("ratio", _arguments.ratios(ratio))
        _arguments.spikes_fit(spikes, d)
        if spikes == d or ratio == 1:
            return cls.isotropic(d)
        return cls._from_runs([1.0, 1 / ratio], [spikes, d - spikes])

    @classmethod
    def power_law(cls, d: int, exponent: float) -> Self:
        """Make the variances ``j ** -exponent``, for j from 1 to `d`."""
        d = _arguments.size("d", d)
        exponent = _checks.number("exponent", exponent, allow_zero=True)
        if d**-exponent < _SMALLEST:
            raise ValueError(f"exponent={exponent:g} takes the spectrum below 1e-60 at d={d}")
        _checks.fits_in_memory(f"a power-law spectrum with d={d}", _BYTES_PER_LEVEL * d)
        return cls(np.arange(1.0, d + 1) ** -exponent)

    @property
    def d(self) -> int:
        """The number of features."""
        return int(self._edges[-1])

    @property
    def d_2(self) -> float:
        """The effective dimension (‖λ‖₁/‖λ‖₂)², which is at most d."""
        return float((self.counts @ self.levels) ** 2 / (self.counts @ self.levels**2))

    @property
    def d_inf(self) -> float:
        """The effective dimension ‖λ‖₁/‖λ‖_∞, which is at most `d_2`."""
        return float(self.counts @ self.levels / self.levels.max())

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Floats:
        _checks.fits_in_memory(f"listing a spectrum with d={self.d}", 8 * self.d)
        return np.repeat(self.levels, self.counts)

    def __repr__(self) -> str:
        return f"Spectrum(d={self.d}, d_2={self.d_2:.6g}, d_inf={self.d_inf:.6g})"

    @classmethod
    def _from_runs(cls, levels: ArrayLike, counts: ArrayLike) -> Self:
        spectrum = cls.__new__(cls)
        spectrum._store(levels, counts)
        return spectrum

    def _store(self, levels: ArrayLike, counts: ArrayLike) -> None:
        for name, array in (("levels", np.array(levels)), ("counts", np.array(counts))):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @cached_property
    def _edges(self) -> Integers:
        """The first feature of each run, and then d."""
        return np.concatenate([[0], np.cumsum(self.counts)])

    def _runs_of(self, features: Integers) -> Integers:
        return np.searchsorted(self._edges, features, side="right") - 1


def as_spectrum(spectrum: Spectrum | ArrayLike) -> Spectrum:
    """Accept a plain array of variances wherever a `Spectrum` is meant."""
    return spectrum if isinstance(spectrum, Spectrum) else Spectrum(spectrum)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model:
    """Features x ~ N(0, diag(λ)), real labels z = x·w*, and binary labels y = ±sign(z).

    Parameters
    ----------
    spectrum : Spectrum or array_like of shape (d,)
    teacher : int, mapping, or array_like of shape (d,)
        w*: the index of its one feature, from 0, which has coefficient 1; a sparse
        ``{index: coefficient}``; or every coefficient.
    label_noise : float
        The probability ν that y is flipped, from 0 to 0.5. At 0.5 the binary labels are
        independent of the features. The real labels have no noise.

    Attributes
    ----------
    spectrum : Spectrum
    teacher_features, teacher_weights : ndarray
        The indices, ascending, and the values of the teacher's non-zero coefficients.
    label_noise : float
    """

    spectrum: Spectrum
    teacher_features: Integers
    teacher_weights: Floats
    label_noise: float

    def __init__(
        self, spectrum: Spectrum | ArrayLike, teacher: Teacher = 0, label_noise: float = 0.0
    ) -> None:
        spectrum = as_spectrum(spectrum)
        features, weights = _sparse_teacher(teacher, spectrum.d)
        features.flags.writeable = weights.flags.writeable = False
        noise = _arguments.single("label_noise", _arguments.noise(label_noise))
        object.__setattr__(self, "spectrum", spectrum)
        object.__setattr__(self, "teacher_features", features)
        object.__setattr__(self, "teacher_weights", weights)
        object.__setattr__(self, "label_noise", noise)

    @property
    def signal(self) -> float:
        """The variance of the real labels, Σ λ w*²."""
        return float(self._signal_by_level.sum())

    def __repr__(self) -> str:
        return (
            f"Model({self.spectrum!r}, teacher on {len(self.teacher_features)} of the features, "
            f"label_noise={self.label_noise:g})"
        )

    @cached_property
    def _signal_by_level(self) -> Floats:
        levels, runs = self.spectrum.levels, self.spectrum._runs_of(self.teacher_features)
        return levels * np.bincount(runs, self.teacher_weights**2, minlength=len(levels))


def as_model(model: object) -> Model:
    """Refuse anything but a `Model`."""
    if not isinstance(model, Model):
        raise ValueError(
            f"model must be a Model, such as Model(spectrum); got {type(model).__name__}"
        )
    return model


def _sparse_teacher(teacher: Teacher, d: int) -> tuple[Integers, Floats]:
    if isinstance(teacher, numbers.Real):
        teacher = {_checks.integer("teacher", teacher, minimum=0): 1.0}
    if isinstance(teacher, Mapping):
        indices = [_checks.integer("teacher's index", index, minimum=0) for index in teacher]
        if max(indices, default=0) >= d:
            raise ValueError(f"teacher's index must be below d={d}, got {max(indices)}")
        features = np.array(sorted(indices), dtype=np.int64)
        weights = _checks.frozen_copy("teacher", [teacher[i] for i in sorted(indices)], ["entry"])
    else:
        weights = _checks.frozen_copy("teacher", teacher, ["feature"])
        if len(weights) != d:
            raise ValueError(f"teacher must have d={d} coefficients, got {len(weights)}")
        features = np.arange(d)
    largest = np.abs(weights).max()
    in_range("teacher's largest coefficient", largest, _SMALLEST, _LARGEST, "from 1e-60 to 1e60")
    return features[weights != 0], weights[weights != 0]
