"""Ten models of all three kinds: the whole command at three sizes, stage by stage, from an empty cache."""

from .harness import Bench, Timing

# The usual number of elements, which each file takes as parameters.n.
USUAL_SIZES = {
    "oregonator": 2000,
    "connor_stevens": 2000,
    "jansen_rit": 500,
    "hes1": 2000,
    "fenton_karma": 40000,
    "brusselator": 32768,
    "mitchell_schaeffer": 8000,
    "wang_buzsaki": 1000,
    "quadratic_sheet": 2500,
    "vogels": 4000,
}
STAGES = {
    "read": ("setup",),
    "compile": ("build",),
    "loop": ("loop",),
    "write": ("readback", "write"),
    "plot": ("plot",),
}
GROWTH = 10
# A stage outgrows the job if it takes twice its share of time, and long enough to tell.
MOST_GROWTH = 2 * GROWTH
LEAST_SECONDS = 0.5


def stage_seconds(run: Timing) -> dict[str, float]:
    return {stage: sum(run.seconds[phase] for phase in phases) for stage, phases in STAGES.items()}


def time_model(bench: Bench, name: str, usual: int) -> bool:
    """Gives whether every stage keeps in step with the size."""
    runs = []
    for size in (usual // GROWTH, usual, usual * GROWTH):
        run = bench.simrun(f"untuned/{name}.cfg", f"parameters.n={size}", plot=True, env=bench.cache(f"{name}{size}"))
        runs.append(stage_seconds(run))
        times = "".join(f"{seconds:9.3f}" for seconds in (*runs[-1].values(), run.whole))
        print(f"  {name:20}{size:8}{times}{run.peak_bytes / 1e6:7.0f}", flush=True)
    outgrown = [stage for stage in STAGES if runs[2][stage] > max(MOST_GROWTH * runs[1][stage], LEAST_SECONDS)]
    if outgrown:
        print(f"  GROWS FASTER THAN THE JOB: {', '.join(outgrown)}")
    return not outgrown


def whole_commands(bench: Bench) -> bool:
    print("\nthe whole command with an empty cache, in seconds")
    print(f"  {'model':20}{'elements':>8}{''.join(f'{stage:>9}' for stage in (*STAGES, 'whole'))}{'MB':>7}")
    in_step = [time_model(bench, name, usual) for name, usual in USUAL_SIZES.items()]
    return all(in_step)
