"""The problem, its labels and its results, which the engines share."""
