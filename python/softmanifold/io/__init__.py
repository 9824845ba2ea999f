"""Reads samples, grouped into manifolds, from files, tables and arrays."""

from softmanifold.io._dataset import Dataset
from softmanifold.io._read import read_samples, read_windows

__all__ = ["Dataset", "read_samples", "read_windows"]
