"""Time against error for a stiff sweep, beside CVODE on every core and diffrax."""

import math
import subprocess

from .harness import Bench, PeerError, installed, show

TOLERANCES = (1e-3, 1e-5, 1e-7, 1e-9)
# The absolute tolerance over the relative one, since b stays below 1e-4.
ABSOLUTE_SHARE = 1e-4
REFERENCE_TOLERANCE = 1e-12

Result = tuple[float, list[float]]


def simrun(bench: Bench, tolerance: float) -> Result:
    settings = (f"tolerance={tolerance}", f"absolute_tolerance={tolerance * ABSOLUTE_SHARE}")
    return bench.loop("robertson.cfg", *settings), bench.measured("a")


def cvode(bench: Bench, tolerance: float) -> Result:
    command = [str(bench.build / "cvode_robertson"), str(tolerance), str(tolerance * ABSOLUTE_SHARE)]
    seconds, *values = map(float, subprocess.check_output(command, text=True).split())
    return seconds, values


def diffrax(bench: Bench, tolerance: float) -> Result:
    return bench.peer("diffrax", str(tolerance), str(tolerance * ABSOLUTE_SHARE))


def time_against_error(bench: Bench) -> bool:
    print("\nRobertson, 10,000 values of k1, double precision")
    has_cvode = (bench.build / "cvode_robertson").exists()
    if not has_cvode:
        print("  (for CVODE: install libsundials-dev and build again)")
    peers = ([cvode] if has_cvode else []) + [diffrax for _ in installed("diffrax")]
    _, exact = (cvode if has_cvode else simrun)(bench, REFERENCE_TOLERANCE)

    def error(values: list[float]) -> float:
        return max(abs(a / b - 1) if math.isfinite(a) else math.inf for a, b in zip(values, exact, strict=True))

    ours = []
    for tolerance in TOLERANCES:
        seconds, values = simrun(bench, tolerance)
        ours.append((seconds, error(values)))
        show(f"simrun at {tolerance:.0e}", seconds, None, f"error {error(values):.1e}")
    for peer in peers:
        for tolerance in TOLERANCES:
            try:
                seconds, values = peer(bench, tolerance)
            except PeerError as failure:
                print(failure)
                break
            # Against our fastest run that is at least as accurate.
            beside = min((taken for taken, missed in ours if missed <= error(values)), default=None)
            show(f"{peer.__name__} at {tolerance:.0e}", seconds, beside, f"error {error(values):.1e}")
    return ours[-1][1] < 1e-6
