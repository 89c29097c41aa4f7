"""Runs simrun and its peers, and prints their times."""

import csv
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
REPEATS = 5


class PeerError(Exception):
    """The benchmark says so, and goes on without that peer."""


@dataclass
class Timing:
    device: str
    seconds: dict[str, float]
    whole: float
    peak_bytes: int


@dataclass
class Bench:
    build: Path
    device: str
    scratch: Path

    def simrun(self, workload: str, *settings: str, plot: bool = False, env: dict[str, str] | None = None) -> Timing:
        command = [str(self.build / "simrun"), str(BENCH / workload), f"device={self.device}", *settings]
        command += ["--quiet", "--out", "out", *([] if plot else ["--no-plot"])]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=self.scratch, env=os.environ | (env or {})) as process:
            _, status, usage = os.wait4(process.pid, 0)
        whole = time.perf_counter() - began
        if status != 0:
            sys.exit("simrun failed")
        report = json.loads((self.scratch / "out/run.json").read_text())
        return Timing(report["device"], report["seconds"], whole, 1024 * usage.ru_maxrss)

    def loop(self, workload: str, *settings: str) -> float:
        return statistics.median(self.simrun(workload, *settings).seconds["loop"] for _ in range(REPEATS))

    def measured(self, name: str) -> list[float]:
        with (self.scratch / "out/measures.csv").open() as file:
            return [float(row[name] or "nan") for row in csv.DictReader(file)]

    def peer(self, name: str, *arguments: str) -> tuple[float, list[float]]:
        """The loop's seconds, and a value for each element."""
        out = self.scratch / "peer.json"
        env = os.environ | ({"JAX_PLATFORMS": "cpu"} if self.device == "cpu" else {})
        command = [sys.executable, str(BENCH / "peers.py"), name, str(out), *arguments]
        run = subprocess.run(command, cwd=self.scratch, env=env, capture_output=True, text=True)
        if run.returncode != 0:
            raise PeerError(f"  {name} could not run: {run.stderr.strip().rpartition(chr(10))[2]}")
        result = json.loads(out.read_text())
        return result["loop"], result["values"]


def installed(*packages: str) -> list[str]:
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    if missing:
        print(f"  (for more peers: pip install {' '.join(missing)})")
    return [name for name in packages if name not in missing]


def show(what: str, seconds: float, beside: float | None = None, remark: str = "") -> None:
    ratio = f"{seconds / beside:8.2f} x" if beside else " " * 10
    print(f"  {what:26}{1000 * seconds:10.2f} ms{ratio}  {remark}".rstrip(), flush=True)
