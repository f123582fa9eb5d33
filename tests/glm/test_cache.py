import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bayesdr.glm import _fast, priors
from bayesdr.glm._fast import cache

WARM = """
import sys, numpy as np
from bayesdr.samples.target import Target
from bayesdr.responses import FAMILIES, as_target
from bayesdr.glm import GLM
from bayesdr.glm.datatree import as_datatree
glm = GLM(FAMILIES["logit"], "stacking", np.eye(6)[:, :2], as_target([0, 1] * 3))
as_datatree(glm, glm.sample(draws=50))
print(sorted({"pymc", "pytensor", "numba", "arviz", "nutpie"} & set(sys.modules)))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESDR_CACHE", str(tmp_path))
    return tmp_path / "compiled"


def test_sizes_and_hyperparameters_share_one_program(make_glm):
    first = make_glm("softmax").program()
    assert (
        make_glm("softmax", priors.Stacking(9), T=20, K=1, C=0, H=5).program() is first is not None
    )


def test_threads_compile_once_and_a_warm_process_needs_no_pymc(make_glm, folder, monkeypatch):
    monkeypatch.setattr(_fast, "_programs", {})
    glm = make_glm("logit")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: glm.program(), range(2))
    assert first is second is not None
    run = subprocess.run([sys.executable, "-c", WARM], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


def test_damage_is_detected(folder):
    cache.write("key", b"content")
    assert (cache.read("key"), cache.read("other")) == (b"content", None)
    (path,) = folder.iterdir()
    good = path.read_bytes()
    for damaged in b"", good[:-1], good[:-1] + b"x":
        path.write_bytes(damaged)
        assert cache.read("key") is None


def test_other_versions_do_not_share_entries(folder, monkeypatch):
    cache.write("key", b"content")
    monkeypatch.setattr(cache, "_environment", lambda: "newer")
    assert cache.read("key") is None


def test_parallel_writers_never_show_part_of_a_file(folder):
    def work(i):
        cache.write("key", bytes([i]) * 100_000)
        return cache.read("key")

    with ThreadPoolExecutor(4) as pool:
        assert all(len(content) == 100_000 for content in pool.map(work, range(40)))
    assert len(list(folder.iterdir())) == 1


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.write_text("a file is in the way")
    cache.write("key", b"content")
    assert cache.read("key") is None


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_folder_is_private(folder):
    cache.write("key", b"content")
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert cache.read("key") is None
