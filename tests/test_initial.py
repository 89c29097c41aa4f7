"""state.h5, and runs that start from one."""

import math
import random
import shutil
import struct
import subprocess

from command import ROOT, CommandTest, columns

FIXTURES = ROOT / "tests/states"
TWO_STATES = """
equations = "param k = 1; state x = 1 [mV]; state y = 2*x; x' = -k*x; y' = 1";
duration = 1; dt = 0.125; method = "euler"; record = { elements = "all"; };
"""
SHEET = """
equations = "state x = 0; state y = 0; x' = -x*y; y' = x";
grid = { size = [6, 4]; spacing = 1; diffusion = { x = 0.2; }; inside = "self.x + self.y > 2"; };
duration = 1; dt = 0.125; record = { elements = "all"; };
"""
# Two in one projection's file share a pair, and each has its own delay.
EDGES = "pre,post,weight,delay\n2,1,0.5,1\n0,1,0.25,0.5\n2,0,0.75,2\n2,1,1,1.5\n"
LEARNING = """
populations = {
  drive = { spikes = "times.csv"; count = 3; };
  cell = { equations = "state ge = 0; state V = 0; V' = 1; event spike when V > 3 do V = 0"; count = 2; };
};
projections = (
  { name = "learn"; from = "drive"; to = "cell"; total = 5; weight = "uniform(0.5, 1)";
    %s record = { weights = true; }; },
  { name = "listed"; from = "drive"; to = "cell"; file = "edges.csv"; %s record = { weights = true; }; }
);
trials = 2; duration = 10; dt = 0.5; record = { elements = "all"; };
"""
PLASTIC = 'synapse = "stdp"; set = { A_plus = 0.1; };'
FROZEN = 'on_spike = "ge += weight";'


class Initial(CommandTest):
    def run_to(self, out, *words, **options):
        return self.simrun(*words, "--out", out, "--no-plot", **options)

    def row(self, out, place):
        traces = columns(self.folder / out / "traces.csv")
        return {name: float(cells[place] or "nan") for name, cells in traces.items() if name != "t"}

    def refuse(self, says, *words):
        process = self.start("check", *words)
        _, messages = process.communicate(timeout=300)
        self.assertEqual(process.returncode, 2, messages)
        self.assertRegex(messages, rf":\d+:\d+: error: .*{says}")

    def dataset(self, file, name):
        command = ["h5dump", "-y", "-w", "0", "-m", "%.17g", "-d", name, self.folder / file]
        text = subprocess.check_output(command, text=True)
        return [float(cell) for cell in text.split("DATA {")[1].split("}")[0].split(",")]

    def test_two_halves_end_as_the_whole_run_does(self):
        self.write("two.cfg", TWO_STATES + 'count = 3; set = { k = "1 + self.index"; }; trials = 2;')
        self.run_to("whole", "two.cfg", "duration=2")
        self.run_to("halves", "two.cfg")
        self.assertEqual(self.dataset("halves/state.h5", "/state/x"), [(1 - k / 8) ** 8 for k in (1, 2, 3)] * 2)
        self.run_to("halves", "two.cfg", "initial=halves")
        self.assertEqual(self.row("halves", -1), self.row("whole", -1))
        self.run_to("again", "halves/run.cfg")
        for name in ("state.h5", "traces.csv", "run.cfg"):
            self.assertEqual((self.folder / "again" / name).read_bytes(), (self.folder / "halves" / name).read_bytes())
        self.assertIn("good enough", self.simrun("verify", "again/run.cfg", "dt=0.0005"))
        self.run_to("scaled", "scale", "again/run.cfg", "duration=1,2")
        self.run_to("whole", "two.cfg", "checkpoint=false")
        self.refuse("holds no state.h5", "two.cfg", "initial=whole")

    def test_one_serves_many_and_set_comes_afterwards(self):
        self.write("two.cfg", TWO_STATES)
        self.run_to("swept", "two.cfg", "sweep.k=1,2")
        ends = [(1 - k / 8) ** 8 for k in (1, 2)]
        more = "equations=param k = 1; state x = 1; state y = 0; state z = 10*x; x' = -k*x"
        self.run_to("out", "two.cfg", "initial=swept/state.h5", more, "count=2", "trials=3", "sweep.k=0,5",
                    "set.y=y + self.index", says="has no z")  # fmt: skip
        for element in range(12):
            start = [self.row("out", 0)[f"{name}[{element}]"] for name in "xyz"]
            self.assertEqual(start, [ends[element // 6], 3 + element % 2, 10 * ends[element // 6]])
        self.run_to("out", "two.cfg", "initial=swept", "count=2", "precision=single", "set.y=7")
        for index, end in enumerate(ends):
            self.assertAlmostEqual(self.row("out", 0)[f"x[{index}]"], end, 7)
            self.assertEqual(self.row("out", 0)[f"y[{index}]"], 7)
        self.refuse("has 2 sweep points", "two.cfg", "initial=swept", "sweep.k=1,2,3")
        self.refuse("has 2 elements, and this has 3", "two.cfg", "initial=out", "count=3")
        self.refuse("nothing in", "hodgkin_huxley", "duration=1", "initial=swept")
        self.simrun("check", "two.cfg", "initial=out", "count=2", "equations=state x = 1 [V]", says="was in mV")

    def test_a_spectrum_is_of_the_run_that_starts_there(self):
        self.write("ring.cfg", "equations = \"state x = 0; state v = 0; x' = v; v' = -x\"; duration = 200; dt = 0.1;")
        self.run_to("struck", "ring.cfg", "count=2", "set.x=1 + self.index")
        self.run_to("out", "ring.cfg", "count=2", "initial=struck", "spectrum=x")
        spectrum = columns(self.folder / "out/spectrum.csv")
        for index in range(2):
            variance = sum(map(float, spectrum[f"x[{index}]"])) * float(spectrum["frequency"][1])
            self.assertAlmostEqual(variance / (1 + index) ** 2, 0.5, 1)

    def test_a_cell_starts_a_tissue_and_that_another(self):
        self.write("sheet.cfg", SHEET)
        self.run_to("cell", "decay.cfg")
        struck = "set.x=x + (self.x > 4)"
        self.run_to("first", "sheet.cfg", "initial=cell", struck)
        self.assertEqual([self.row("first", 0)[f"x[{i}]"] for i in (2, 5)], [0.875**8, 0.875**8 + 1])
        self.assertTrue(math.isnan(self.dataset("first/state.h5", "/state/y")[0]))
        self.run_to("whole", "sheet.cfg", "initial=cell", struck, "duration=2")
        self.run_to("second", "sheet.cfg", "initial=first")
        self.assertEqual(repr(self.row("second", -1)), repr(self.row("whole", -1)))
        self.refuse("cannot start element 0", "sheet.cfg", "initial=first", "grid.inside=1")
        self.simrun("check", "sheet.cfg", "initial=first", "grid.inside=1", "set.x=1", "set.y=if(y == y, y, 0)")
        self.refuse("a grid of 6 by 4 by 1", "sheet.cfg", "initial=first", "grid.size=4,6")
        self.simrun("check", "sheet.cfg", "initial=cell", "grid.inside=1", says="nothing in this grid depends on place")

    def test_what_is_not_finite_starts_nothing(self):
        self.run_to("failed", "decay.cfg", "sweep.k=1,-1e300,-1e6", status=1)
        self.refuse("cannot start element 1, since it is not finite", "decay.cfg", "initial=failed", "count=3")
        self.run_to("large", "decay.cfg", "sweep.k=1,2,-1e6")
        self.refuse("too large for single", "decay.cfg", "initial=large", "count=3", "precision=single")

    def write_network(self):
        self.write("times.csv", "t,element\n1,0\n2,1\n2.5,2\n5,0\n6,2\n")
        self.write("edges.csv", EDGES)
        self.write("train.cfg", LEARNING % (PLASTIC, PLASTIC))
        self.write("test.cfg", LEARNING % (FROZEN, FROZEN) + 'initial = "trained"; seed = 2;')

    def weights(self, out, name):
        return columns(self.folder / out / f"weights.{name}.csv")

    def test_a_trained_network_is_tested_under_another_seed(self):
        self.write_network()
        self.run_to("trained", "train.cfg")
        self.write("edges.csv", "pre,post,weight,delay\n2,0,9,2\n1,1,9,0\n2,1,9,1\n2,1,9,1.5\n0,1,9,0.5\n")
        self.run_to("tested", "test.cfg")
        self.run_to("retested", "test.cfg", "initial=tested", "seed=3")
        self.assertEqual(self.row("tested", 0), self.row("trained", -1))
        for name in ("learn", "listed"):
            self.assertEqual(self.weights("tested", name), self.weights("trained", name))
            self.assertEqual(self.weights("retested", name), self.weights("trained", name))
        self.assertNotIn("0.25", self.weights("tested", "listed")["weight"])
        spikes = {0: (1, 5), 1: (2,), 2: (2.5, 6)}
        traces = columns(self.folder / "tested/traces.csv")
        wanted = {cell: [float(traces[f"cell.ge[{cell}]"][0])] * 21 for cell in range(4)}
        for name, delays in (("learn", [0] * 10), ("listed", [0.5, 1, 2, 1.5] * 2)):
            for pre, post, weight, delay in zip(*self.weights("trained", name).values(), delays, strict=True):
                for row in range(21):
                    wanted[int(post)][row] += float(weight) * sum(t + delay < row / 2 for t in spikes[int(pre) % 3])
        for cell, values in wanted.items():
            self.assertLess(math.dist(map(float, traces[f"cell.ge[{cell}]"]), values), 1e-9)
        self.refuse(
            "went to the 2 cells", "test.cfg", "populations.cell.count=3", "populations.cell.equations=state u = 0"
        )
        self.simrun("check", "test.cfg", "projections.0.name=other", says="no projection is named 'learn'")
        self.write("edges.csv", "pre,post,delay\n2,0,2\n2,1,1\n0,1,0.5\n")
        self.refuse("from cell 2 to cell 1, which this does not list", "test.cfg")

    def test_synapses_keep_their_states_and_set_comes_afterwards(self):
        self.write_network()
        self.run_to("trained", "train.cfg", "trials=1")
        self.write("times.csv", "t,element\n100,0\n")
        self.run_to("rested", "train.cfg", "initial=trained", "projections.listed.set.weight=2*weight")
        for projection, name, factor in (
            ("learn", "weight", 1),
            ("listed", "weight", 2),
            ("learn", "pre_trace", math.exp(-10 / 20)),
        ):
            before, after = (
                self.dataset(f"{out}/state.h5", f"/synapses.{projection}/{name}") for out in ("trained", "rested")
            )
            self.assertGreater(min(before), 0)
            if name != "weight":
                self.assertLess(math.dist(after, [factor * value for value in before] * 2), 1e-12)

    def test_the_first_format_still_opens(self):
        self.write_network()
        self.run_to("out", "test.cfg", f"initial={FIXTURES}/version_1.h5")
        weights = ["0.57841474773034462", "0.89160542979230784", "0.35929461628715", "0.59057797408673574"] * 2
        self.assertEqual(
            self.weights("out", "listed"), {"pre": [*"02223555"], "post": [*"11013323"], "weight": weights}
        )
        self.assertEqual(self.row("out", 0)["cell.ge[3]"], 9.2846786127793504)

    def test_a_file_that_cannot_be_trusted_is_refused(self):
        self.run_to("good", "decay.cfg", "format=hdf5")
        good = (self.folder / "good/state.h5").read_bytes()
        draws = random.Random(8)
        for place in [len(good) - 1, good.index(struct.pack("d", 0.875**8)), *draws.sample(range(len(good)), 20)]:
            (self.folder / "bad.h5").write_bytes(good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :])
            self.refuse("damaged", "decay.cfg", "initial=bad.h5")
        for damaged in (good[: len(good) // 2], good[:-64] + bytes(64), b""):
            (self.folder / "bad.h5").write_bytes(damaged)
            self.refuse("damaged", "decay.cfg", "initial=bad.h5")
        for foreign in ("good/results.h5", "decay.cfg"):
            self.refuse("is not a state", "decay.cfg", f"initial={foreign}")
        self.refuse("cannot read", "decay.cfg", "initial=absent")
        self.refuse("newer format", "decay.cfg", f"initial={FIXTURES}/version_99.h5")
        subprocess.run(["h5repack", "-f", "GZIP=1", "good/state.h5", "packed.h5"], cwd=self.folder, check=True)
        self.simrun("check", "decay.cfg", "initial=packed.h5")

    def test_an_unfinished_run_gives_only_its_earlier_results(self):
        (self.folder / "busy").mkdir()
        shutil.copy(FIXTURES / "checkpoint.h5", self.folder / "busy/state.h5")
        self.refuse("unfinished run", "decay.cfg", "initial=busy")
        self.run_to("good", "decay.cfg")
        shutil.copy(self.folder / "good/state.h5", self.folder / "busy/state.earlier.h5")
        self.run_to("out", "decay.cfg", "initial=busy", says="state.earlier.h5")
        self.assertEqual(self.row("out", 0), self.row("good", -1))
