import pytest


@pytest.fixture(autouse=True)
def _without_data_warnings():
    """Most of these samples are unusual on purpose. `pytest.warns` still sees the warning."""
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
