"""Races of the compiled kernels against their NumPy twins, for ``softmanifold bench``."""
