"""Every example runs, and every bundled model agrees with its equations as integrated here."""

import math
import re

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


# The slopes, the initial values, a duration and a step.
MODELS = {
    "hodgkin_huxley": (hodgkin_huxley, (-65, 0.052932, 0.596121, 0.317677), 30, 0.01),
    "fitzhugh_nagumo": (fitzhugh_nagumo, (-1.1994, -0.6243), 60, 0.02),
    "morris_lecar": (morris_lecar, (-60.855, 0.014915), 150, 0.05),
    "lorenz": (lorenz, (0, 1, 0), 3, 0.002),
}


def runge_kutta(slopes, state, dt):
    stages = [slopes(*state)]
    for part in (0.5, 0.5, 1):
        stages.append(slopes(*(x + part * dt * k for x, k in zip(state, stages[-1], strict=True))))
    return [x + dt / 6 * (a + 2 * b + 2 * c + d) for x, a, b, c, d in zip(state, *stages, strict=True)]


class Examples(CommandTest):
    def test_bundled_models_follow_their_equations(self):
        self.assertEqual(set(MODELS), {path.stem for path in ROOT.glob("models/*.model")})
        for model, (slopes, start, duration, dt) in MODELS.items():
            for precision, tolerance in (("double", 1e-9), ("single", 5e-3)):
                with self.subTest(model=model, precision=precision):
                    settings = (f"duration={duration}", f"dt={dt}", f"precision={precision}")
                    self.simrun(model, *settings, "--out", "out", "--no-plot")
                    traces = list(columns(self.folder / "out/traces.csv").values())[1:]
                    rows = [[float(cell) for cell in row] for row in zip(*traces, strict=True)]
                    self.assertLess(math.dist(rows[0], start), 1e-5)
                    state = rows[0]
                    for row in rows:
                        self.assertLess(math.dist(row, state), tolerance * (1 + math.hypot(*state)))
                        state = runge_kutta(slopes, state, dt)

    def test_every_config_runs_and_plots(self):
        configs = list(ROOT.glob("configs/*.cfg"))
        self.assertLessEqual(set(MODELS), {path.stem for path in configs})
        for config in configs:
            with self.subTest(config.name):
                self.assertIn("traces.png", self.simrun(config))

    def test_the_manuals_examples_have_no_mistakes(self):
        pages = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
        examples = re.findall(r"^```(cfg|model)\n(.*?)^```", pages, re.MULTILINE | re.DOTALL)
        self.assertGreater(len(examples), 2)
        for kind, text in examples:
            with self.subTest(text):
                times = ("duration=1", "dt=0.1") if kind == "model" else ()
                self.simrun("check", self.write(f"example.{kind}", text), *times)
