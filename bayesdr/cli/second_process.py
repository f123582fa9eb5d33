"""A second process, which cross-validates and draws beside the first."""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from bayesdr._util.spelling import on_command_line
from bayesdr._util.writing import unwinding
from bayesdr.cli.console import imported

#: Starts a call, and returns the function that waits for its result.
type Start = Callable[..., Callable[[], Any]]

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def second_process(wanted: bool) -> Iterator[Start]:
    """Start it at once, so that it imports beside this one. Without it, calls run when awaited."""
    if not wanted or cpu_count() < 2:
        yield partial
        return
    from threadpoolctl import threadpool_limits

    threads = cpu_count() // 2
    pool = ProcessPoolExecutor(1, env=dict.fromkeys(THREAD_VARIABLES, str(threads)))
    with unwinding():
        try:
            pool.submit(_get_ready)
            import_module("scipy.linalg")  # its threads can be limited only once it is loaded
            with threadpool_limits(threads):
                yield lambda *call: pool.submit(_run, pickle.dumps(call)).result
        finally:
            pool.shutdown(kill_workers=True)


def _run(pickled: bytes) -> Any:
    """Calls are pickled when they are started, since the first process goes on changing them."""
    function, *arguments = pickle.loads(pickled)
    return function(*arguments)


def _get_ready() -> None:
    on_command_line.set(True)
    # tqdm's own lock is a semaphore, which would be left behind when this process is killed.
    imported("tqdm").tqdm.set_lock(threading.RLock())
    imported("bayesdr.report.page")
