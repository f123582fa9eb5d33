"""bayesdr beside its peers, on a quiet machine.

python benchmarks/speed.py [analysis] [features] [tall] [classes]
                           [process] [further] [comparison] [large] [scaling] [huge]

Needs the `bench` dependency group, and R with glmnet, limma and rstanarm.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from studies import load, show

from bayesdr.data.datasets import simulate

HERE = Path(__file__).parent
SMALL, WIDE = (77, 6285), (300, 20_000)
N_NEW = 100


def run(command, **variables):
    """A process's last line of JSON, with its wall time and the peak of its private memory."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen(
            list(map(str, command)), stdout=out, stderr=log, env=os.environ | variables
        )
        while child.poll() is None:
            with suppress(psutil.Error):
                memory = child.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        out.seek(0), log.seek(0)
        if child.returncode:
            raise subprocess.SubprocessError(log.read().decode()[-3000:])
        last = (out.read().splitlines() or [b""])[-1]
    return (json.loads(last) if last.startswith(b"{") else {}) | {
        "process": seconds,
        "GB": peak / 1e9,
    }


def job(*arguments, **variables):
    return run([sys.executable, HERE / "speed_jobs.py", *arguments], **variables)


def peer(name, stem, repeats):
    shapes = [np.load(f"{stem}{part}.npy", mmap_mode="r").shape for part in (".X", ".new.X")]
    sizes = shapes[0][0], *shapes[1]
    return run(["Rscript", HERE / "speed_peers.R", name, stem, *sizes, repeats])


def written(folder, n_samples, n_genes, dtype=float, n_classes=2):
    """A simulated study on disk, made a few rows at a time."""
    stem = folder / f"{n_samples}x{n_genes}x{n_classes}"
    response, effect = "binary" if n_classes == 2 else "multiclass", (20 / n_samples) ** 0.5 + 0.2
    truth = simulate(
        2, n_genes, response, n_informative=25 * n_classes, effect_size=effect, n_classes=n_classes
    )
    for part, n in ("", n_samples), (".new", N_NEW):
        X = np.lib.format.open_memmap(f"{stem}{part}.X.npy", "w+", dtype, (n, n_genes))
        y = np.empty(n, dtype=np.int64)
        for start in range(0, n, 100):
            draw = truth.draw(min(100, n - start), start + len(part))
            X[start : start + 100], y[start : start + 100] = draw.X, draw.y
        X.flush()
        np.save(f"{stem}{part}.y.npy", y)
    return stem


def ratio(work, ours, theirs, target):
    return {
        "work": work,
        "bayesdr, s": ours,
        "peer, s": theirs,
        "ratio": ours / theirs,
        "target": target,
    }


def process(folder):
    stem, rows = written(folder, *SMALL), []
    for label, target, repeats in ("empty", 1.0, 2), ("warm", 0.5, 3):
        seconds = {"ours": [], "bambi": []}
        for repeat in range(repeats):
            for name in seconds:
                cache = folder / f"{name}{repeat if label == 'empty' else 0}"
                places = {"BAYESDR_CACHE": f"{cache}/b", "NUMBA_CACHE_DIR": f"{cache}/n"}
                flags = f"base_compiledir={cache}/p"
                seconds[name].append(job(name, stem, **places, PYTENSOR_FLAGS=flags)["process"])
        medians = (np.median(values) for values in seconds.values())
        rows.append(ratio(f"whole process, caches {label}; PCA + Bambi", *medians, target))
    show("Whole process", rows)


def further(folder):
    stem = written(folder, *SMALL)
    found = {
        "bayesdr": job("ours", stem, 9),
        "PCA + Bambi": job("bambi", stem, 3),
        "PCA + rstanarm": peer("rstanarm", stem, 3),
        "cv.glmnet, elastic net": peer("glmnet", stem, 5),
        "scikit-learn, LogisticRegressionCV": job("sklearn", stem),
    }
    rows = [
        {
            "method": name,
            "seconds": result["fit"],
            "bayesdr's ratio": found["bayesdr"]["fit"] / result["fit"],
            "least ESS": round(result.get("ess", 0)) or "",
            "log loss": result["loss"],
        }
        for name, result in found.items()
    ]
    show("A further fit and prediction", rows)


def comparison(folder):
    stem = written(folder, *SMALL)
    job("our_comparison", stem)
    times = (job(name, stem)["fit"] for name in ("our_comparison", "bambi_comparison"))
    show("Comparison", [ratio("10 folds, 5 models; Bambi", *times, 0.1)])


def large(folder):
    study, eight = load("nci60"), folder / "nci60"
    for part in "", ".new":
        np.save(f"{eight}{part}.X.npy", np.ascontiguousarray(study["X"], dtype=float))
        np.save(f"{eight}{part}.y.npy", np.unique(study["y"], return_inverse=True)[1])
    rows = []
    for name, stem in ("nci60", eight), ("1,000 × 20,000", written(folder, 1000, 20_000)):
        ours, theirs = job("ours", stem, 3), peer("glmnet", stem, 1 if stem != eight else 3)
        row = ratio(f"{name}; cv.glmnet", ours["fit"], theirs["fit"], 0.5)
        losses = "" if stem == eight else f"{ours['loss']:.3f}, {theirs['loss']:.3f}"
        rows.append(row | {"least ESS": round(ours["ess"]), "log losses": losses})
    show("Many classes, many samples", rows)


def sized(folder, shapes):
    rows = []
    for n_samples, n_genes, mapped in shapes:
        stem = written(folder, n_samples, n_genes, np.float32 if mapped else float)
        repeats = 1 if n_samples * n_genes < 2e8 else 0
        found = job("ours", stem, repeats, "mapped" * mapped)
        matrix = Path(f"{stem}.X.npy")
        rows.append(
            {
                "samples × genes": f"{n_samples:,} × {n_genes:,}" + ", float32 mapped" * mapped,
                "matrix, GB": matrix.stat().st_size / 1e9,
                "seconds": found["fit"],
                "peak memory, GB": found["GB"],
                "least ESS": round(found["ess"]),
                "log loss": found["loss"],
            }
        )
        matrix.unlink()
    show("Fit and prediction", rows)


def scaling(folder):
    sized(folder, [(30, 3000, False), (500, 30_000, False), (500, 300_000, False)])


def huge(folder):
    sized(folder, [(10_000, 20_000, False), (500, 850_000, True)])


def as_files(stem):
    """A study as a matrix with its genes in rows, and a sample sheet."""
    X, y = np.load(f"{stem}.X.npy"), np.load(f"{stem}.y.npy")
    ids = [f"s{k}" for k in range(len(y))]
    matrix, sheet = Path(f"{stem}.tsv"), Path(f"{stem}.csv")
    lines = (f"g{k}\t" + "\t".join(map("{:.4f}".format, row)) for k, row in enumerate(X.T))
    matrix.write_text("\n".join(["\t".join(["gene", *ids]), *lines, ""]))
    sheet.write_text("\n".join(["sample,status", *map("{},c{}".format, ids, y), ""]))
    return matrix, sheet


def command(*words):
    return run([sys.executable, "-m", "bayesdr", *words])["process"]


def analysis(folder):
    rows = []
    for shape, repeats in (SMALL, 3), (WIDE, 1):
        matrix, sheet = as_files(written(folder, *shape))
        fit = ["fit", matrix, "--samples", sheet, "--response", "status", "--out", folder / "out"]
        script = ["Rscript", HERE / "speed_analysis.R", matrix, sheet, folder]
        if shape == SMALL:
            command(*fit)  # compiles the model, if this machine has not yet
        times = [(command(*fit, "--overwrite"), run(script)["process"]) for _ in range(repeats)]
        work = "bayesdr fit, {:,} × {:,}; glmnet and limma".format(*shape)
        rows.append(ratio(work, *np.median(times, axis=0), 0.5))
    show("From files to the report", rows)


def tall(folder):
    stems = [written(folder, n_samples, 1500) for n_samples in (2000, 6000, 20_000)]
    found = [job("fit_and_genes", stem) for stem in stems]
    rows = [
        ratio(f"{s.name}: gene_scores; fit", f["genes"], f["fit"], 3)
        for s, f in zip(stems, found, strict=True)
    ]
    both = [each["fit"] + each["genes"] for each in found]
    rows.append(ratio("fit and gene_scores, 20,000; 2,000 samples", both[2], both[0], 10))
    theirs = peer("glmnet", stems[2], 1)["fit"]
    show(
        "Tall studies",
        [*rows, ratio("fit, 20,000 × 1,500; cv.glmnet", found[2]["fit"], theirs, 0.15)],
    )


def classes(folder):
    few, many = (job("ours", written(folder, 300, 5000, n_classes=k), 2)["fit"] for k in (3, 30))
    show("Classes", [ratio("fit at 300 × 5,000, 30 classes; 3 classes", many, few, 12)])


def features(folder):
    python, commands = {}, {}
    for shape in SMALL, WIDE:
        stem, name = written(folder, *shape), "{:,} × {:,}".format(*shape)
        python[name], (matrix, sheet), out = job("features", stem), as_files(stem), folder / "out"
        study = [matrix, "--samples", sheet, "--response", "status"]
        new, new_sheet = as_files(f"{stem}.new")
        commands[name] = {
            f"bayesdr {words[0]}": command(*words)
            for words in (
                ["--help"],
                ["fit", *study, "--out", out, "--overwrite"],
                ["predict", out, new],
                ["adapt", out, new, "--out", folder / "local.nc", "--overwrite"],
                [
                    "validate",
                    out,
                    new,
                    "--samples",
                    new_sheet,
                    "--out",
                    folder / "v",
                    "--overwrite",
                ],
                ["compare", *study, "--model", "logit", "--model", "dlda"],
                ["report", out, "--overwrite"],
            )
        }
    for title, table in ("Python, seconds", python), ("Command line, seconds", commands):
        steps = [step for step in table[name] if step not in ("process", "GB")]
        show(
            title, [{"step": step} | {size: table[size][step] for size in table} for step in steps]
        )


if __name__ == "__main__":
    parts = analysis, features, tall, classes, process, further, comparison, large, scaling, huge
    for name in sys.argv[1:] or [part.__name__ for part in parts]:
        with tempfile.TemporaryDirectory() as scratch:
            {part.__name__: part for part in parts}[name](Path(scratch))
