import os
import signal
import subprocess
import sys
import time

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bayesdr as bdr
from bayesdr._util.tasks import CORES, run_tasks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def everything(n_jobs):
    study = bdr.datasets.simulate(30, 40, effect_size=1.5)
    model = bdr.BayesDRClassifier(draws=100, chains=2, n_resamples=60, n_jobs=n_jobs)
    folds = bdr.cross_validate(model, study.X, study.y, 2, n_jobs=n_jobs).predictions
    model.fit(study.X, study.y)
    return folds, model.predict_summary(study.X), model.signal_test(39).pvalue


@pytest.fixture(scope="module")
def serial():
    return everything(1)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["threading", "loky", "dask"])
def backend(request):
    options = {"client": request.getfixturevalue("cluster")} if request.param == "dask" else {}
    with joblib.parallel_config(request.param, **options):
        yield request.param


def test_results_do_not_depend_on_the_workers(serial, backend):
    found = everything(2)
    pd.testing.assert_frame_equal(found[0], serial[0])
    pd.testing.assert_frame_equal(found[1], serial[1])
    assert found[2] == serial[2]


def test_each_task_keeps_to_one_core_and_the_limits_are_lifted(backend):
    def cores(shared, item):
        return os.getpid(), joblib.cpu_count(), max(p["num_threads"] for p in threadpool_info())

    before = os.environ.get(CORES)
    with threadpool_limits(2):
        pools = threadpool_info()
        pids, *counts = zip(*run_tasks(cores, np.ones(2), range(4), 2, ""), strict=True)
        assert threadpool_info() == pools and os.environ.get(CORES) == before
    assert np.all(np.array(counts) == 1)
    assert (os.getpid() in pids) == (backend == "threading")


def test_dask_gets_the_data_once_for_all_tasks_and_rounds(cluster):
    class Data:
        sent = 0

        def __reduce__(self):
            Data.sent += 1
            return np.ones, (1000,)

    def work(shared, item):
        return shared[0].sum() + shared[1] + item

    data = Data()
    with joblib.parallel_config("dask", client=cluster):
        for number in range(3):
            found = list(run_tasks(work, (data, number), range(8), None, ""))
            assert found == [1000 + number + item for item in range(8)]
    assert Data.sent == 1


def test_local_workers_map_a_large_matrix_from_one_file():
    def source(shared, item):
        return str(shared[0].filename)

    assert len(set(run_tasks(source, (np.ones((300, 1000)), 0), range(6), 2, ""))) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_the_run_and_its_workers():
    script = (
        "import signal, time; from bayesdr._util.tasks import run_tasks\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "for _ in run_tasks(lambda _, t: time.sleep(t), 0, [0] + [600] * 9, 2, ''):\n"
        "    print('running', flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert process.stdout.readline() == "running\n"
        workers = [c for c in psutil.Process(process.pid).children() if "Loky" in str(c.cmdline())]
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert workers and not any(worker.is_running() for worker in workers)
