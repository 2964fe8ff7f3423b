import pytest


@pytest.fixture
def kept_sparse(monkeypatch):
    """Small sparse data takes the way that large sparse data takes."""
    monkeypatch.setattr("proxkit.estimators.inputs._SMALL_ENTRIES", 0)
