import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayesdr._util.threads import short_calls


def threads():
    return sorted(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_only_scipys_pool_is_limited_and_only_for_a_while():
    with threadpool_limits(2):
        if threads() != [2, 2]:
            pytest.skip("NumPy and SciPy do not have a pool of threads each")
        with short_calls(100):
            with short_calls(100):
                assert threads() == [1, 2]
            assert threads() == [1, 2]
        assert threads() == [2, 2]
        with short_calls(10_000):
            assert threads() == [2, 2]
