"""Long loops: one progress bar, and one way to spread work through joblib."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from bayesdr._util.process import ProcessSetting

# joblib.cpu_count() obeys it, and the sampler takes its number of threads from there.
CORES = "LOKY_MAX_CPU_COUNT"

_sent: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Show a bar on stderr, in a terminal or a notebook, once the loop has taken a second."""
    hidden = False if "ipykernel" in sys.modules else None
    hidden = _one_core.held or hidden
    yield from tqdm(items, desc=label, total=total, delay=1, leave=False, disable=hidden)


def run_tasks[T](
    work: Callable[..., T], shared: Any, items: Sequence[Any], n_jobs: int | None, label: str
) -> Iterator[T]:
    """Yield ``work(shared, item)`` for each item, in order. Put large data in `shared`.

    `shared` must not change afterwards. Local workers map its large arrays from one file, and a
    Dask cluster gets it once. Each task of a parallel run keeps to one core.
    """
    client = getattr(get_active_backend()[0], "client", None)
    if _one_core.held or (client is None and effective_n_jobs(n_jobs) == 1):
        return progress((work(shared, item) for item in items), label, len(items))
    if client is not None:
        shared = _scattered(shared, client)
    calls = (delayed(_task)(work, shared, item) for item in items)
    return progress(_parallel(calls, n_jobs), label, len(items))


def _parallel(calls: Iterable[Any], n_jobs: int | None) -> Iterator[Any]:
    with threadpool_limits(1):  # workers that are threads share this process's BLAS
        yield from Parallel(n_jobs, return_as="generator")(calls)


def _scattered(shared: Any, client: Any) -> Any:
    """A Dask future for an object, or for each member of a tuple, kept while the object lives."""
    if type(shared) is tuple:
        return tuple(_scattered(member, client) for member in shared)
    future = None
    with suppress(TypeError):  # arrays and numbers cannot be weak keys
        future = _sent.get(shared)
    if future is None or future.client is not client or future.status != "finished":
        (future,) = client.scatter([shared], hash=False)
        with suppress(TypeError):
            _sent[shared] = future
    return future


def _task[T](work: Callable[..., T], shared: Any, item: Any) -> T:
    with _one_core, threadpool_limits(1):
        return work(shared, item)


@ProcessSetting
@contextmanager
def _one_core() -> Iterator[None]:
    before = {CORES: os.environ[CORES]} if CORES in os.environ else {}
    os.environ[CORES] = "1"
    try:
        yield
    finally:
        del os.environ[CORES]
        os.environ.update(before)
