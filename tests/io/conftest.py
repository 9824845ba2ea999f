import pkgutil
import warnings

import pytest

from softmanifold.io import _isolation


@pytest.fixture
def _in_process(monkeypatch):
    """Save the second that a new process costs. Libraries' warnings are not heard from there."""

    def read(reader, path, options):
        with warnings.catch_warnings(action="ignore"):
            return pkgutil.resolve_name(reader)(path, options)

    monkeypatch.setattr(_isolation, "read", read)
