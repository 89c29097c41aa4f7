"""What checkpoints cost, and what more devices and ranks gain."""

import os
import shutil
import statistics
from collections.abc import Sequence

from .harness import Bench, Timing, show

DEFAULT_INTERVAL = 300
ROUNDS = 3
# Each takes a few seconds.
LONG: dict[str, dict[str, Sequence[str]]] = {
    "cpu": {
        "sweep": ("hh.cfg", "sweep.I.count=200000"),
        "tissue": ("spiral.cfg", "parameters.n=768"),
        "network": ("brunel.cfg", "parameters.n=25000"),
    },
    "gpu": {
        "sweep": ("hh.cfg", "sweep.I.count=1048576", "duration=20000", "record.every=10"),
        "tissue": ("spiral.cfg", "parameters.n=4096", "duration=600", "record.frames.every=600"),
        "network": ("brunel.cfg", "parameters.n=100000", "duration=20000", "record=false"),
    },
}


def typical(
    bench: Bench, work: Sequence[str], *settings: str, launcher: Sequence[str] = (), env: dict[str, str] | None = None
) -> Timing:
    runs = [
        bench.simrun(work[0], *work[1:], "format=hdf5", *settings, launcher=launcher, env=env) for _ in range(ROUNDS)
    ]
    loop = statistics.median_low(run.seconds["loop"] for run in runs)
    return next(run for run in runs if run.seconds["loop"] == loop)


def show_run(what: str, run: Timing, beside: Timing | None = None) -> None:
    show(
        what,
        run.seconds["loop"],
        beside.seconds["loop"] if beside else None,
        f"whole {run.whole:.2f} s, on {run.device}",
    )


def mpirun(ranks: int, *options: str) -> list[str]:
    return ["mpirun", "-n", str(ranks), *options, *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]


def checkpoints(bench: Bench, work: Sequence[str], plain: Timing) -> None:
    often = typical(bench, work, "checkpoint=0.2")
    each = (often.seconds["loop"] - plain.seconds["loop"]) / max(often.checkpoints, 1)
    show("a checkpoint", each, remark=f"of {often.checkpoints}; {each / DEFAULT_INTERVAL:.3%} of the default interval")


def two_cores(bench: Bench, work: Sequence[str]) -> None:
    core = str(min(os.sched_getaffinity(0)))
    one = typical(bench, work, launcher=("taskset", "-c", core), env={"POCL_MAX_PTHREAD_COUNT": "1"})
    two = typical(bench, work, launcher=mpirun(2, "--bind-to", "hwthread", "--use-hwthread-cpus"))
    show_run("two ranks on two cores", two)
    show_run("one core", one, two)


def long_runs(bench: Bench) -> bool:
    has_mpi = shutil.which("mpirun") is not None
    for name, work in LONG[bench.device].items():
        print(f"\n{name}: {' '.join(work)}")
        plain = typical(bench, work)
        show_run("as it is", plain)
        checkpoints(bench, work, plain)
        if bench.device == "cpu" and has_mpi:
            two_cores(bench, work)
        if bench.device == "gpu" and name == "sweep":
            show_run("with the CPU", typical(bench, work, "device=all"), plain)
        if bench.device == "gpu" and has_mpi:
            show_run("four ranks on the GPU", typical(bench, work, launcher=mpirun(4, "--oversubscribe")), plain)
    return True
