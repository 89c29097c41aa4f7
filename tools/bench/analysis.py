"""What measures and reductions add to the loop, and how fast results are written."""

import os
import shutil
import statistics
import time

from .harness import REPEATS, Bench, show

MAP = "../../configs/burst_map.cfg"
BLOCK_BYTES = 1 << 20


def show_added_cost(bench: Bench) -> None:
    count = 1048576 if bench.device == "gpu" else 30002
    cells = ("sweep=false", f"count={count}", "set.I=20*self.index/self.count")
    print(f"\nHodgkin-Huxley, {count} cells")
    plain = bench.loop("hh.cfg", *cells)
    show("traces alone", plain)
    measures = ("measure.spikes=count(spike)", "measure.top=max(V)", "format=hdf5")
    show("a count and a maximum", bench.loop("hh.cfg", *cells, *measures), plain)
    show("and a population mean", bench.loop("hh.cfg", *cells, *measures, "record.across.V_mean=mean(V)"), plain)


def plain_write(bench: Bench, size: int) -> float:
    block = os.urandom(BLOCK_BYTES)
    path = bench.scratch / "plain"
    began = time.perf_counter()
    with path.open("wb") as file:
        for _ in range(size // BLOCK_BYTES):
            file.write(block)
    seconds = time.perf_counter() - began
    path.unlink()
    return seconds


def show_writing(bench: Bench) -> None:
    print("\nwriting")
    everything = ("hh.cfg", "record.elements=all")
    seconds = statistics.median(bench.simrun(*everything).seconds["write"] for _ in range(3))
    show("30 million numbers as CSV", seconds, None, f"{30002 * 1001 / seconds / 1e6:.0f} million a second")
    ours, plain = [], []
    for _ in range(REPEATS):
        shutil.rmtree(bench.scratch / "out")
        ours.append(bench.simrun(*everything, "record.every=0.01", "format=hdf5").seconds["write"])
        plain.append(plain_write(bench, (bench.scratch / "out/results.h5").stat().st_size))
    show("1.2 GB, a plain write", statistics.median(plain))
    show("1.2 GB as HDF5", statistics.median(ours), statistics.median(plain))


def measures_and_files(bench: Bench) -> bool:
    show_added_cost(bench)
    show_writing(bench)
    print("\na million-point map, the whole command but for gnuplot")
    for kind in ("hdf5", "csv"):
        run = bench.simrun(MAP, f"format={kind}")
        show(kind, run.whole, None, f"of which {run.seconds['build']:.2f} s compiling")
    return True
