"""What `analyze` returns, and the files that it writes."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from softmanifold._base import _atomic, _checks
from softmanifold.analysis import _saving
from softmanifold.analysis._record import AnalysisRecord

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(AnalysisRecord):
    """The capacity and geometry of measured manifolds.

    Standard errors are those of the Gaussian draws alone; `intervals` covers new data. Parts that
    were not asked for are None, or NaN if they are numbers.

    Attributes
    ----------
    joint : JointCapacity or None
        The capacity and geometry of the manifolds as they lie, measured from the origin, with
        nothing removed.
    capacity : Capacity
        The mean-field one, of independently rotated copies. So are the radius and dimension.
    radius, radius_stderr : float
        The mean over the manifolds, without those whose centre lies at the origin unless all do.
    dimension, dimension_stderr : float
        The mean over all the manifolds.
    convention : {"paper", "mftma"}
        How radius and dimension are defined.
    manifolds : PerManifold
    centers : Centers
    participation_ratio, participation_ratio_stderr : float
        (Σλ)² / Σλ² over the eigenvalues of the covariance of all samples, before removal. The
        error is 0 unless the data are so large that random probes estimate it.
    corrected_participation_ratio, corrected_participation_ratio_stderr : float
        The same for unlimited samples and features like these (Chun et al. 2025). Infinite if the
        features are no more correlated than independent ones, and NaN below four samples.
    prediction : Prediction or None
    recommendation : Recommendation or None
    shuffled, subsampled : Control or None
    intervals : Intervals or None
    curve : Curve or None
    pairwise : Pairwise or None
    few_shot : FewShot or None
    n_manifolds, n_features, n_samples : int
        P, N and the number of samples in all.
    n_draws : int
        Gaussian draws for each manifold in the mean field.
    seed : int
    converged : bool
        Whether the equations were solved, and the capacities reached the accuracy asked for.
    notes : tuple of str
        What a reader should know about these figures.
    warnings : tuple of str
        Reasons to distrust some of them.

    Notes
    -----
    For each Gaussian draw t, the mean field finds the nearest weights v that classify a manifold
    (eq 52 of Cohen & Sompolinsky 2022). The hard capacity is 1/⟨‖v − t‖²⟩, over draws and
    manifolds, so M unrelated points have 2/M. Let s be the anchor's offset from the centre, in
    units of the centre's length.

    - In the convention "paper" (eqs 56 and 57), the squared radius is ⟨‖s‖²⟩ and the dimension is
      ⟨(t·s)²/‖s‖²⟩.
    - In "mftma" they are ⟨‖s − ⟨s⟩‖²⟩ and D⟨cos(t, s)⟩², in D = min(N, samples) coordinates to
      which the centre is taken to be orthogonal.

    The participation ratios of n samples are exact if n·N·min(n, N) is at most 10¹⁰, or min(n, N)
    at most 384. Beyond that, random probes estimate them in a time of order n·N, the naive one to a
    standard error of 0.5%.
    """

    def __repr__(self) -> str:
        capacity, first = self.capacity, ""
        if joint := self.joint:
            error = f"={joint.hard:.4g} ± {joint.hard_stderr:.2g}"
            first = f"joint hard{f'≤{joint.hard:.4g}' if joint.hard_is_bound else error}, "
            first += f"subset={joint.subset}; "
        return (
            f"Analysis(P={self.n_manifolds}, N={self.n_features}, {first}mean-field "
            f"hard={capacity.hard:.4g} ± {capacity.hard_stderr:.2g}, "
            f"soft={capacity.soft:.4g} ± {capacity.soft_stderr:.2g}, "
            f"radius={self.radius:.4g}, dimension={self.dimension:.4g}, "
            f"convention={self.convention!r}, rank={self.centers.rank}; "
            "± is of the draws alone)"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file, which `softmanifold.load` reads back whole."""
        _saving.write(path, "analysis", self)

    def to_csv(
        self,
        path: str | os.PathLike[str],
        *,
        summary: bool = False,
        pairs: bool = False,
        name: str = "samples",
    ) -> None:
        """Write `table`, or the overall figures, as `Analyses.to_csv` does under this `name`."""
        Analyses({name: self}).to_csv(path, summary=summary, pairs=pairs)

    def to_html(self, path: str | os.PathLike[str], *, name: str = "samples") -> None:
        """Write a report with the figures and plots, as `Analyses.to_html` does under `name`."""
        Analyses({name: self}).to_html(path)


class Entry(NamedTuple):
    """One item of `Analyses`, as it is saved."""

    name: Hashable
    analysis: Analysis


class Analyses(dict[Key, Analysis]):
    """A dict from names to analyses, which writes them to one file.

    `analyze` returns one for a mapping, and ``Analyses({"V1": a, "V4": b})`` gathers any others.
    An existing file is replaced only once the new one is complete, and names stay text in it.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file, which `softmanifold.load` reads back whole."""
        _saving.write(path, "analyses", [Entry(*item) for item in self._checked().items()])

    def to_csv(
        self, path: str | os.PathLike[str], *, summary: bool = False, pairs: bool = False
    ) -> None:
        """Write a row for each manifold of each analysis, whose name is in the column "data".

        Parameters
        ----------
        path : path
        summary : bool
            Whether to write a row for each analysis instead, with columns such as "capacity.hard".
        pairs : bool
            Whether to write a row for each ordered pair of manifolds instead, with the matrices of
            `pairwise`, and those of `few_shot` as "few_shot.error" and so on.
        """
        from softmanifold.analysis import _csv

        write = _csv.summary if _checks.flag("summary", summary) else _csv.manifolds
        if _checks.flag("pairs", pairs):
            if summary:
                raise ValueError("summary and pairs are different tables; choose one for each file")
            write = _csv.pairs
        _atomic.write_text(path, write(self._checked()))

    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        about: Mapping[Key, Mapping[str, str]] | None = None,
        ordered: bool = False,
    ) -> None:
        """Write one page with the figures, warnings and plots, and no scripts or links.

        Parameters
        ----------
        path : path
        about : mapping, optional
            For any name, lines to show of its data, as ``{heading: text}``. The line "Data" is
            the title of its section.
        ordered : bool
            As in `softmanifold.plot.layers`.
        """
        from softmanifold.analysis import _page

        about = about or {}
        if not all(name in self and isinstance(about[name], Mapping) for name in about):
            raise ValueError(f"about must map names among {list(self)} to {{heading: text}}")
        _atomic.write_text(
            path, _page.page(self._checked(), about, _checks.flag("ordered", ordered))
        )

    def save_figure(self, path: str | os.PathLike[str], *, ordered: bool = False) -> None:
        """Save the hard capacities as `plot.layers` draws them, in a .png, .pdf or .svg file."""
        from softmanifold._base import _canvas
        from softmanifold.analysis._plots import layers

        figure, (ax,) = _canvas.panels(1)
        layers(self._checked(), ax, ordered=ordered)
        _canvas.save(figure, path)

    def _checked(self) -> Mapping[Key, Analysis]:
        if not self or not all(isinstance(each, Analysis) for each in self.values()):
            raise ValueError("Analyses must map at least one name, and each to an Analysis")
        return self
