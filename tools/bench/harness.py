"""Runs simrun and its peers, and prints their times."""

import csv
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
REPEATS = 5
# Rounding moves a spike a little, so a cell caught on its upstroke may differ.
AGREEING_SHARE = 0.98
# Of a time measured in double precision, by which single may differ.
PRECISION_SHARE = 1e-3


class PeerError(Exception):
    """The benchmark says so, and goes on without that peer."""


@dataclass
class Timing:
    device: str
    seconds: dict[str, float]
    whole: float
    peak_bytes: int
    checkpoints: int


@dataclass
class Answer:
    seconds: float
    values: list[float]
    slack: float  # by which a peer's value may differ


@dataclass
class Bench:
    build: Path
    device: str
    scratch: Path
    cellml: Path | None

    def simrun(
        self,
        workload: str,
        *settings: str,
        plot: bool = False,
        env: dict[str, str] | None = None,
        launcher: Sequence[str] = (),
    ) -> Timing:
        command = [*launcher, str(self.build / "simrun"), str(BENCH / workload), f"device={self.device}", *settings]
        command += ["--quiet", "--out", "out", *([] if plot else ["--no-plot"])]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=self.scratch, env=os.environ | (env or {})) as process:
            _, status, usage = os.wait4(process.pid, 0)
        whole = time.perf_counter() - began
        if status != 0:
            sys.exit("simrun failed")
        report = json.loads((self.scratch / "out/run.json").read_text())
        return Timing(report["device"], report["seconds"], whole, 1024 * usage.ru_maxrss, report["checkpoints"])

    def loop(self, workload: str, *settings: str) -> float:
        return statistics.median(self.simrun(workload, *settings).seconds["loop"] for _ in range(REPEATS))

    def cache(self, name: str) -> dict[str, str]:
        """An environment that keeps compiled kernels in a folder of their own."""
        folder = str(self.scratch / f"cache-{name}")
        return {"XDG_CACHE_HOME": folder, "CUDA_CACHE_PATH": folder}

    def measured(self, name: str) -> list[float]:
        with (self.scratch / "out/measures.csv").open() as file:
            rows = csv.reader(file)
            column = next(rows).index(name)
            return [float(row[column] or "nan") for row in rows]

    def peer(self, name: str, *arguments: str, script: str = "peers.py") -> tuple[float, list[float]]:
        """The loop's seconds, and a value for each element."""
        out = self.scratch / "peer.json"
        env = os.environ | ({"JAX_PLATFORMS": "cpu"} if self.device == "cpu" else {})
        command = [sys.executable, str(BENCH / script), name, str(out), *arguments]
        run = subprocess.run(command, cwd=self.scratch, env=env, capture_output=True, text=True)
        if run.returncode != 0:
            raise PeerError(f"  {name} could not run: {run.stderr.strip().rpartition(chr(10))[2]}")
        result = json.loads(out.read_text())
        return result["loop"], result["values"]

    def compare(self, ours: Answer, peers: Sequence[str], *arguments: str, script: str = "peers.py") -> bool:
        """Shows each installed peer's time beside ours, and gives whether all of them agree with us."""
        agreed = True
        for name in installed(*peers):
            try:
                seconds, values = self.peer(name, *arguments, script=script)
            except PeerError as failure:
                print(failure)
                continue
            gaps = [abs(a - b) for a, b in zip(ours.values, values, strict=True) if math.isfinite(b)]
            share = sum(gap <= ours.slack for gap in gaps) / len(values)
            agreed &= share >= AGREEING_SHARE
            verdict = "" if share >= AGREEING_SHARE else " (TOO FEW)"
            show(name, seconds, ours.seconds, f"{share:.1%} of cells agree{verdict}, {len(values) - len(gaps)} are NaN")
        return agreed


def installed(*packages: str) -> list[str]:
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    if missing:
        print(f"  (for more peers: pip install {' '.join(missing)})")
    return [name for name in packages if name not in missing]


def show(what: str, seconds: float, beside: float | None = None, remark: str = "") -> None:
    ratio = f"{seconds / beside:8.2f} x" if beside else " " * 10
    print(f"  {what:26}{1000 * seconds:10.2f} ms{ratio}  {remark}".rstrip(), flush=True)
