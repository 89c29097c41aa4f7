"""Spectra, plots, verify and scale on networks, against exact answers."""

import math
import struct

from command import CommandTest, columns

# Each cell of `waves` is a sine. Each of `echo` sums one of them, doubled. The peaks of `noisy` take two passes.
WAVES = """
populations = {
  noisy = { equations = "noise xi; state u = 0; u' = -u + xi"; count = 600; record = { elements = [599]; };
            measure = { peak = "peak_frequency(sin(2*pi*t*(1 + self.index/100)))"; }; };
  waves = { equations = "param f = 1 + self.index; param size = 1; state x = 0; state y = size
                         x' = 2*pi*f*y; y' = -2*pi*f*x"; count = 3; measure = { peak = "peak_frequency(x)"; }; };
  echo = { equations = "param x = 0; state z = 0; z' = x"; count = 2;
           measure = { peak = "peak_frequency(x)"; twice = "peak_frequency(x^2)"; }; };
};
projections = ( { from = "waves"; to = "echo"; where = "pre.index == post.index + 1"; sum = "x += 2*pre.x"; } );
duration = 16; dt = 0.0078125; method = "rk4";
record = { across = { m = "mean(x)"; }; };
"""
# A cell of `clock` fires every `period`, rounded up to a step, and `counter` fires on each spike that it gets.
CLOCKS = """
populations = {
  clock = { equations = "param period = 0.99; state V = 0; V' = 1; event spike when V > period do V = 0"; count = 2; };
  counter = { equations = "state V = 0; event spike when V > 0.5 do V = 0"; count = 2; };
};
projections = (
  { name = "p"; from = "clock"; to = "counter"; where = "pre.index == post.index"; on_spike = "V += 1"; }
);
duration = 60.5; dt = 0.25; method = "euler";
"""
NOISY = """
equations = "noise xi; param k = 1; state x = 0; x' = -k*x + xi";
populations = { slow = { count = 40; }; fast = { set = { k = 100; }; }; };
duration = 20; dt = 0.01; method = "heun";
"""


class NetworkAnalysisTest(CommandTest):
    def run_file(self, text, *words, **options):
        self.write("net.cfg", text)
        self.out = self.folder / "out"
        return self.simrun("net.cfg", "--no-plot", "--out", "out", *words, **options)

    def table(self, name):
        return {name: [float(cell) for cell in cells] for name, cells in columns(self.out / f"{name}.csv").items()}

    def points(self, name):
        pairs = struct.iter_unpack("2d", (self.out / f"plot.{name}.bin").read_bytes())
        return [pair for pair in pairs if not math.isnan(pair[0])]

    def test_spectra_peaks_and_plots(self):
        plots = """plots = ( { x = "x"; y = "y"; }, { x = "waves.m"; y = "echo.m"; },
                             { x = "waves.size"; y = "twice"; } );
                   sweep = { waves = { size = [1, 3]; }; }; spectrum = ["x", "waves.y", "m", "u"];"""
        self.run_file(WAVES + plots)
        spectrum = self.table("spectrum")
        frequencies = spectrum.pop("frequency")
        self.check_noise(self.table("traces")["noisy.u[599]"], sum(spectrum.pop("noisy.u[599]")) * frequencies[1])
        expected = {f"waves.{name}[{i}]": (1 + 2 * (i // 3)) ** 2 / 2 for name in "xy" for i in range(6)}
        expected |= {f"echo.x[{i}]": 2 * (1 + 2 * (i // 2)) ** 2 for i in range(4)}
        expected |= {"waves.m[0]": 1 / 6, "waves.m[1]": 9 / 6, "echo.m[0]": 1, "echo.m[1]": 9}
        self.assertEqual(set(spectrum), set(expected))
        for name, variance in expected.items():
            self.assertAlmostEqual(sum(spectrum[name]) * frequencies[1] / variance, 1, delta=2e-3, msg=name)
        for name, frequency in {"waves.y[4]": 2, "waves.x[2]": 3, "echo.x[0]": 2, "echo.x[3]": 3}.items():
            self.assertEqual(frequencies[spectrum[name].index(max(spectrum[name]))], frequency)

        echo = self.table("measures.echo")
        found = self.table("measures.waves")["peak"] + echo["peak"] + echo["twice"]
        self.assertEqual([round(peak, 2) for peak in found], [1, 2, 3] * 2 + [2, 3] * 2 + [4, 6] * 2)
        found = self.table("measures.noisy")["peak"]
        self.assertEqual([round(100 * peak) for peak in found], list(range(100, 700)) * 2)

        self.assertEqual({round(math.hypot(*pair), 2) for pair in self.points("waves.y_against_waves.x")}, {1, 3})
        traces = self.table("traces")
        means = [pair for i in (0, 1) for pair in zip(traces[f"waves.m[{i}]"], traces[f"echo.m[{i}]"], strict=True)]
        self.assertEqual(self.points("echo.m_against_waves.m"), means)
        self.assertEqual(
            self.points("echo.twice_against_waves.size"), list(zip([1, 1, 3, 3], echo["twice"], strict=True))
        )

        self.simrun("out/run.cfg", "--no-plot", "--out", "again")
        self.assertEqual(columns(self.folder / "again" / "spectrum.csv"), columns(self.out / "spectrum.csv"))

    def check_noise(self, trace, power):
        """A spectrum is of the same path of the noise as the trace."""
        window = [math.sin(math.pi * (i + 0.5) / len(trace)) ** 2 for i in range(len(trace))]
        mean = sum(x * w for x, w in zip(trace, window, strict=True)) / sum(window)
        tapered = [(x - mean) * w for x, w in zip(trace, window, strict=True)]
        self.assertAlmostEqual(power / (sum(x * x for x in tapered) / 0.375 / len(trace)), 1, delta=0.01)

    def test_refusals(self):
        for setting, says in {
            'spectrum = ["noisy.x"];': "no population has 'noisy.x'",
            'plots = ( { x = "q"; y = "x"; } );': "no population has 'q'",
            'plots = ( { x = "waves.x"; y = "echo.x"; } );': "do not pair up",
            'plots = ( { x = "m"; y = "x"; } );': "do not pair up",
        }.items():
            self.run_file(WAVES + setting, status=2, says=says)

    def test_a_probability_must_be_a_number(self):
        for count in 2, 500:
            sizes = [f"populations.{name}.count={count}" for name in ("clock", "counter")]
            chance = "projections.p.probability=(pre.index - post.index)/(post.index - pre.index)^3"
            self.run_file(CLOCKS, *sizes, chance, status=2, says="from cell 0 to cell 0 is not a number")
            self.simrun("check", "net.cfg", *sizes, chance, "projections.p.where=pre.index != post.index")

    def test_one_undefined_probability_among_a_million_is_refused(self):
        text = """populations = { a = { model = "lif"; count = 1000; }; }; duration = 1; dt = 0.1;
            projections = ({ from = "a"; to = "a"; on_spike = "ge += 1";
                             equations = "param d = abs(pre.index - 700) + abs(post.index - 300)";
                             probability = "0.01*d/abs(d)"; });"""
        says = "from cell 700 to cell 300 is not a number"
        self.run_file(text, status=2, says=says)
        for chance in "sin(1/d)^2", "tanh(d/abs(d))", "cos(log(d))", "erf(sqrt(d - 0.5))", "cos(acos(2/(1 + d)))":
            self.simrun("check", "net.cfg", f"projections.0.probability=0.01*{chance}", status=2, says=says)
        # This has a limit at 0, which is taken.
        self.simrun("check", "net.cfg", "projections.0.probability=sin(d)^2/d")

    def test_check_finds_a_recorded_synapse_that_is_not_there(self):
        self.write("net.cfg", CLOCKS)
        recorded = ["projections.p.record.variables=weight", "projections.p.record.elements=0,900"]
        self.simrun("check", "net.cfg", *recorded, status=2, says="there is no synapse 900")

    def test_verify_judges_traces_where_no_spikes_pass(self):
        self.write("noisy.cfg", NOISY)
        output = self.simrun("verify", "noisy.cfg", status=1, says="'fast.x' moved too far (element 0)")
        self.assertRegex(output, r"slow.x +0\.\d+% ")

    def test_verify_judges_means_where_spikes_pass(self):
        self.write("clocks.cfg", CLOCKS)
        # 60 spikes against 69, less the one allowed between the two cells.
        output = self.simrun("verify", "clocks.cfg", "sweep.period=0.99,0.8", status=1, says="far (period = 0.8)")
        self.assertRegex(output, r"clock.count\(spike\) +12% +9 !")
        self.assertRegex(output, r"clock.V +[1-9]\d+% +[\d.]+  \n")

    def test_scale(self):
        self.write("clocks.cfg", CLOCKS)
        self.out = self.folder / "out"
        self.simrun("scale", "clocks.cfg", "duration=60.5,121", "sweep.clock.period=0.99,0.8", "--out", "out")
        self.assertEqual(self.table("scaling")["elements"], [8, 8])
        self.assertEqual(self.table("scaling")["steps"], [242, 484])

    def test_synapses_alone_keep_the_shared_times(self):
        quiet = ["populations.clock.record=false", "populations.counter.record=false"]
        self.run_file(CLOCKS, *quiet, "projections.p.record.variables=weight", "record.every=20")
        self.assertEqual(self.table("traces")["t"], [0, 20, 40, 60, 60.5])
        self.simrun("out/run.cfg", "--no-plot", "--out", "again")
        self.assertEqual(columns(self.folder / "again" / "traces.csv"), columns(self.out / "traces.csv"))
