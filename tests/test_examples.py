"""Every example runs, and every bundled model agrees with its equations as integrated here or by another program."""

import csv
import math
import shutil
import statistics

from command import ROOT, CommandTest, columns


def hodgkin_huxley(V, m, h, n):
    rates = (
        (0.1 * (V + 40) / (1 - math.exp(-(V + 40) / 10)), 4 * math.exp(-(V + 65) / 18)),
        (0.07 * math.exp(-(V + 65) / 20), 1 / (1 + math.exp(-(V + 35) / 10))),
        (0.01 * (V + 55) / (1 - math.exp(-(V + 55) / 10)), 0.125 * math.exp(-(V + 65) / 80)),
    )
    current = 10 - 120 * m**3 * h * (V - 50) - 36 * n**4 * (V + 77) - 0.3 * (V + 54.387)
    return [current] + [a * (1 - gate) - b * gate for (a, b), gate in zip(rates, (m, h, n), strict=True)]


def fitzhugh_nagumo(V, w):
    return V - V**3 / 3 - w + 0.5, 0.08 * (V + 0.7 - 0.8 * w)


def morris_lecar(V, w):
    calcium = 2.2 * (1 + math.tanh((V + 1.2) / 18)) * (V - 120)
    steady = 0.5 + 0.5 * math.tanh((V - 2) / 30)
    return (100 - calcium - 8 * w * (V + 84) - 2 * (V + 60)) / 20, 0.04 * (steady - w) * math.cosh((V - 2) / 60)


def lorenz(x, y, z):
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def hindmarsh_rose(x, y, z):
    return y - x**3 + 3 * x**2 - z + 2, 1 - 5 * x**2 - y, 0.001 * (4 * (x + 1.6) - z)


def wilson_cowan(E, inhibition):
    def slope(rate, drive, gain, threshold):
        rest = 1 / (1 + math.exp(gain * threshold))
        return (-rate + (1 - rest - rate) * (1 / (1 + math.exp(gain * (threshold - drive))) - rest)) / 8

    return slope(E, 16 * E - 12 * inhibition + 1.25, 1.3, 4), slope(inhibition, 15 * E - 3 * inhibition, 2, 3.7)


def robertson(a, b, c):
    return -0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2


def adex(V, w):
    return (30 * (-70.6 - V) + 60 * math.exp((min(V, -40.4) + 50.4) / 2) - w + 800) / 281, (4 * (V + 70.6) - w) / 144


def izhikevich(V, u):
    return 0.04 * V**2 + 5 * V + 140 - u + 10, 0.02 * (0.2 * V - u)


RESETS = {
    "adex": lambda V, w: (-70.6, w + 80.5) if V > -40.4 else (V, w),
    "izhikevich": lambda V, u: (-65, u + 8) if V >= 30 else (V, u),
}
# A step for rush-larsen, and the error that it may leave. Each file in tests/traces says where it came from.
TRACED_MODELS = {
    "beeler_reuter": (0.01, 1e-3),
    "luo_rudy_1991": (0.01, 1e-3),
    "ten_tusscher_2006": (0.01, 1e-3),
    "pinsky_rinzel": (0.002, 0.02),
    "traub_miles": (0.002, 0.02),
}
SMALLER = {
    "burst_map": ["sweep.b.count=40"],
    "spiral_wave": ["duration=10"],
    "gray_scott": ["duration=500"],
    "niederer": ["parameters.h=1", "duration=10"],
    "cuba": ["parameters.cells=200", "duration=50"],
    "brunel": ["parameters.cells=200", "parameters.inputs=20", "duration=150"],
    "song_abbott": ["duration=500"],
    "kuramoto": ["duration=1", "transient=0.5"],
    "neural_mass": ["duration=50"],
    "cobahh": ["parameters.cells=200", "duration=50"],
    "microcircuit": ["parameters.scale=0.002", "duration=20", "transient=10"],
}
OTHER_MODELS = {"lif", "mackey_glass", "ornstein_uhlenbeck", "poisson", "stdp", "tsodyks_markram", *TRACED_MODELS}

# The slopes, the initial values, a duration and a step.
MODELS = {
    "hodgkin_huxley": (hodgkin_huxley, (-65, 0.052932, 0.596121, 0.317677), 30, 0.01),
    "fitzhugh_nagumo": (fitzhugh_nagumo, (-1.1994, -0.6243), 60, 0.02),
    "morris_lecar": (morris_lecar, (-60.855, 0.014915), 150, 0.05),
    "lorenz": (lorenz, (0, 1, 0), 3, 0.002),
    "hindmarsh_rose": (hindmarsh_rose, (-1.6, -11.8, 0), 30, 0.01),
    "wilson_cowan": (wilson_cowan, (0.1, 0.05), 100, 0.1),
    "robertson": (robertson, (1, 0, 0), 0.5, 0.0005),
    "adex": (adex, (-70.6, 0), 100, 0.1),
    "izhikevich": (izhikevich, (-65, -13), 80, 0.05),
}


def runge_kutta(slopes, state, dt):
    stages = [slopes(*state)]
    for part in (0.5, 0.5, 1):
        stages.append(slopes(*(x + part * dt * k for x, k in zip(state, stages[-1], strict=True))))
    return [x + dt / 6 * (a + 2 * b + 2 * c + d) for x, a, b, c, d in zip(state, *stages, strict=True)]


class Examples(CommandTest):
    def test_bundled_models_follow_their_equations(self):
        self.assertEqual(set(MODELS) | OTHER_MODELS, {path.stem for path in ROOT.glob("models/*.model")})
        for model, (slopes, start, duration, dt) in MODELS.items():
            for precision, tolerance in (("double", 1e-9), ("single", 5e-3))[
                : 1 + (model in ("hodgkin_huxley", "morris_lecar"))
            ]:
                with self.subTest(model=model, precision=precision):
                    settings = (f"duration={duration}", f"dt={dt}", f"precision={precision}")
                    self.simrun(model, *settings, "--out", "out", "--no-plot")
                    traces = list(columns(self.folder / "out/traces.csv").values())[1:]
                    rows = [[float(cell) for cell in row] for row in zip(*traces, strict=True)]
                    self.assertLess(math.dist(rows[0], start), 1e-5)
                    state = rows[0]
                    for row in rows:
                        self.assertLess(math.dist(row, state), tolerance * (1 + math.hypot(*state)))
                        state = RESETS.get(model, lambda *same: same)(*runge_kutta(slopes, state, dt))

    def column(self, file, name, *words):
        self.simrun(*words, "--out", "out", "--no-plot")
        return [float(cell) for cell in columns(self.folder / "out" / file)[name]]

    def check_trace(self, model, tolerance, *settings):
        """The tolerance is for the mean error of each column, as a share of its range."""
        lines = (ROOT / f"tests/traces/{model}.csv").read_text().splitlines()
        rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
        times = (f"duration={rows[-1]['t']}", f"record.every={rows[1]['t']}")
        self.simrun(ROOT / f"configs/{model}.cfg", *times, *settings, "--out", "out", "--no-plot")
        traces = columns(self.folder / "out/traces.csv")
        for name in rows[0]:
            wanted = [float(row[name]) for row in rows]
            errors = [abs(float(cell) - value) for cell, value in zip(traces[name], wanted, strict=True)]
            self.assertLess(statistics.mean(errors), tolerance * (max(wanted) - min(wanted)), name)

    def test_cells_follow_other_programs_traces(self):
        for model, (dt, error) in TRACED_MODELS.items():
            with self.subTest(model):
                self.check_trace(model, 1e-6, "method=adaptive", "tolerance=1e-9", "precision=double")
                self.check_trace(model, error, "method=rush-larsen", f"dt={dt}", "precision=single")

    def test_drug_block_changes_the_action_potentials_duration(self):
        # From the same source as tests/traces/ten_tusscher_2006.csv, sampled every 0.005 ms.
        wanted = {0: 307.835, 10: 251.885, 60: 308.05, 110: 353.93, 120: 310.07}
        durations = self.column("measures.csv", "APD90", ROOT / "configs/drug_block.cfg")
        for element, duration in wanted.items():
            self.assertAlmostEqual(durations[element], duration, delta=0.6)

    def test_lif_fires_at_its_exact_rate(self):
        times = self.column("events.csv", "t", "lif", "duration=200", "record.events=spike")
        for beat, time in enumerate(times):
            self.assertAlmostEqual(time, (beat + 1) * 20 * math.log(11) + 5 * beat, delta=5e-3)
        self.assertEqual(len(times), 3)

    def test_mackey_glass_relaxes_until_its_delay(self):
        rest = 2 * 1.2 / (1 + 1.2**10)
        trace = self.column("traces.csv", "x[0]", "mackey_glass", "duration=17", "dt=0.1")
        self.assertAlmostEqual(trace[-1], rest + (1.2 - rest) * math.exp(-1.7), delta=1e-9)

    def test_ornstein_uhlenbeck_has_its_deviation(self):
        ends = self.column("measures.csv", "x_end", ROOT / "configs/ornstein_uhlenbeck.cfg", "set.sigma=3")
        self.assertAlmostEqual(statistics.pstdev(ends), 3, delta=0.09)

    def test_poisson_fires_at_its_rate(self):
        times = self.column("events.csv", "t", ROOT / "configs/poisson.cfg")
        self.assertAlmostEqual(len(times), 2000, delta=4 * math.sqrt(2000))

    def test_stdp_has_its_window(self):
        weights = self.column("weights.learn.csv", "weight", ROOT / "configs/stdp.cfg")
        for lag, weight in zip(range(-50, 51), weights, strict=True):
            self.assertAlmostEqual(weight, 1 + (0.02 if lag >= 0 else -0.021) * math.exp(-abs(lag) / 20), delta=1e-12)

    def test_tsodyks_markram_follows_its_recursion(self):
        settings = ("record.variables=ge", "set.tau_e=1e30", "record.every=50")
        self.simrun(ROOT / "configs/tsodyks_markram.cfg", *settings, "--out", "out", "--no-plot")
        traces = columns(self.folder / "out/traces.csv")
        for name, (U, recovery, facilitation) in {"depressed": (0.5, 800, 1), "facilitated": (0.03, 130, 530)}.items():
            u, x, total = U, 1, 0
            for found in traces[f"{name}.ge[0]"][2:13]:
                total += 20 * u * x
                self.assertAlmostEqual(float(found), total, delta=1e-9)
                x = 1 + (x * (1 - u) - 1) * math.exp(-50 / recovery)
                u = U + (1 - U) * u * math.exp(-50 / facilitation)

    def test_kuramoto_locks_as_theory_says(self):
        settings = ("sweep.K.from=2", "sweep.K.count=2", "record=false", "duration=40", "transient=20", "dt=0.05")
        found = self.column("measures.oscillators.csv", "mean_coherence", ROOT / "configs/kuramoto.cfg", *settings)
        for K, coherence in ((2, found[0]), (3, found[-1])):
            self.assertAlmostEqual(coherence, math.sqrt(1 - 1 / K), delta=0.015)

    def test_a_synapses_starter_is_a_network_that_learns(self):
        weights = self.column("weights.synapses.csv", "weight", self.write("new.cfg", self.simrun("new", "stdp")))
        self.assertLess(min(weights), 1)
        self.assertGreater(max(weights), 1)

    def test_every_config_runs_and_plots(self):
        # Some start from the results of others, which they find beside their own folder.
        copies = shutil.copytree(ROOT / "configs", self.folder / "configs")
        configs = sorted(copies.glob("*.cfg"), key=lambda path: "\ninitial = " in path.read_text())
        self.assertLessEqual(set(MODELS) | OTHER_MODELS, {path.stem for path in configs})
        for config in configs:
            with self.subTest(config.name):
                self.assertIn(".png", self.simrun(config, *SMALLER.get(config.stem, ())))
