"""NumPy's and SciPy's wheels each bring a pool of BLAS threads, and the two compete for cores.

Refitting alternates between them in short calls, which runs two to three times faster if SciPy's
keeps to one thread.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import scipy.linalg  # noqa: F401 (loads the library that is looked for)
from threadpoolctl import ThreadpoolController

from bayesdr._util.process import ProcessSetting

# With more samples, SciPy's factorisations are long enough to gain from threads.
MOST_SAMPLES = 2000


@cache
def _scipy_pool() -> Any:
    """No library at all where SciPy shares NumPy's."""
    pools = ThreadpoolController().select(user_api="blas")
    paths = [pool["filepath"] for pool in pools.info()]
    own = [path for path in paths if {"scipy.libs", "scipy"} & set(Path(path).parts[-3:-1])]
    return pools.select(filepath=own)


_one_thread = ProcessSetting(lambda: _scipy_pool().limit(limits=1))


def short_calls(n_samples: int) -> AbstractContextManager[None]:
    return _one_thread if n_samples <= MOST_SAMPLES else nullcontext()
