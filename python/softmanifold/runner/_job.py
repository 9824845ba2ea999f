"""What a study and its jobs are, and how a job gets its seed."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softmanifold._base import _checks

Values = Mapping[str, Any]
"""Names with numbers, booleans, strings or None."""


@dataclass(frozen=True)
class Study:
    """What must stay the same for two runs to share a store.

    Attributes
    ----------
    kind : str
        Such as "sweep".
    seed : int
    settings : mapping
        Whatever changes the results and is not among the parameters of each job.
    subjects : mapping
        A label and a full JSON description for each model studied. A store accepts new subjects
        only beside one that it already holds.
    notes : mapping
        JSON values that help to present the stored rows. A later call may replace them.
    """

    kind: str
    seed: int
    settings: Values = field(default_factory=dict)
    subjects: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", _checks.integer("seed", self.seed, minimum=0))

    def seed_of(self, job: "Job") -> int:
        """Return a 63-bit seed that depends on this study and the job's parameters alone."""
        return self.seed_for({k: v for k, v in job.parameters.items() if k not in job.unseeded})

    def seed_for(self, parameters: Values) -> int:
        """Return the seed of a job with these parameters."""
        text = f"{self.kind} {self.seed} {encode(parameters)}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


@dataclass(frozen=True, eq=False)
class Job:
    """One random instance.

    Attributes
    ----------
    parameters : mapping
        They identify the instance, so give each name one type: 1 and 1.0 differ.
    work : callable
        ``work(seed=..., n_threads=...)`` returns the results as a mapping, which may have a
        "status". It must pickle, and its results must not depend on `n_threads`. Jobs that share
        this object are expected to take about equally long.
    memory : float
        The bytes it may need. Jobs share this machine only as far as they fit together.
    views, read : optional
        For several rows from one instance: each view is a mapping of further parameters, which
        leave the seed alone, and its results are ``read(what work returned, **view)``.
    unseeded : sequence of str
        Parameters that leave the seed alone, so that jobs on different data share their draws.
    """

    parameters: Values
    work: Callable[..., Any]
    memory: float = 0.0
    views: Sequence[Values] = ({},)
    read: Callable[..., Values] = dict
    unseeded: Sequence[str] = ()

    def key(self, view: Values) -> str:
        """Return the text that identifies one of the job's rows."""
        return encode({**self.parameters, **view})


def encode(values: object) -> str:
    """Return JSON that is the same for equal values, and keeps every bit of a float."""
    return json.dumps(values, sort_keys=True, separators=(",", ":"), default=np.generic.item)
