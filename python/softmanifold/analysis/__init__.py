"""Capacity and geometry of measured manifolds: recordings, or a network's activations."""

from softmanifold.analysis._analyses import Analyses, Analysis
from softmanifold.analysis._analyze import analyze
from softmanifold.analysis._compare import Comparison, compare
from softmanifold.analysis._few_shot import FewShot, few_shot
from softmanifold.analysis._intervals import Intervals, Matched
from softmanifold.analysis._joint import JointCapacity, joint_capacity
from softmanifold.analysis._pairwise import Pairwise, pairwise
from softmanifold.analysis._results import (
    AnalysisWarning,
    Capacity,
    Centers,
    Control,
    Curve,
    PerManifold,
    Prediction,
    Recommendation,
)
from softmanifold.analysis._simulated import SimulatedCapacity, simulated_capacity

__all__ = [
    "Analyses",
    "Analysis",
    "AnalysisWarning",
    "Capacity",
    "Centers",
    "Comparison",
    "Control",
    "Curve",
    "FewShot",
    "Intervals",
    "JointCapacity",
    "Matched",
    "Pairwise",
    "PerManifold",
    "Prediction",
    "Recommendation",
    "SimulatedCapacity",
    "analyze",
    "compare",
    "few_shot",
    "joint_capacity",
    "pairwise",
    "simulated_capacity",
]
