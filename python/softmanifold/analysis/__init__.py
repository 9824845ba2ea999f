"""Capacity and geometry of measured manifolds: recordings, or a network's activations."""

from softmanifold.analysis._analyses import Analyses, Analysis
from softmanifold.analysis._analyze import analyze
from softmanifold.analysis._joint import JointCapacity, joint_capacity
from softmanifold.analysis._results import (
    AnalysisWarning,
    Capacity,
    Centers,
    Control,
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
    "Control",
    "JointCapacity",
    "PerManifold",
    "Prediction",
    "Recommendation",
    "SimulatedCapacity",
    "analyze",
    "joint_capacity",
    "simulated_capacity",
]
