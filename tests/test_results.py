"""HDF5 results, and the plots that a run chooses."""

import re
import resource
import struct
import subprocess

from command import CommandTest, columns, contents

FULL = """
equations = "time [ms]; param k = 1 [1/ms]; state x = 0 [mV]; x' = k; y = x^2; event wrap when x > 1 do x = 0";
duration = 20; dt = 0.125; count = 2; sweep = { k = [1, 3]; };
record = { variables = "x,y"; elements = [3, 0]; across = { m = "mean(x)"; }; at_events = "x"; };
measure = { n = "count(wrap)"; end = "final(x)"; };
spectrum = "x";
plots = ( { x = "x"; y = "y"; }, { x = "n"; y = "end"; } );
"""


class Results(CommandTest):
    def dump(self, *options):
        command = ["h5dump", "-y", "-w", "0", "-m", "%.17g", *options, self.folder / "h5/results.h5"]
        text = subprocess.check_output(command, text=True)
        return [cell.strip().strip('"') for cell in re.search(r"DATA {(.*?)}", text, re.DOTALL)[1].split(",")]

    def test_hdf5_holds_what_csv_does(self):
        self.write("full.cfg", FULL)
        self.simrun("full.cfg", "--out", "csv", "--no-plot")
        self.simrun("full.cfg", "format=hdf5", "--out", "h5", "--no-plot")
        self.assertEqual(list(self.folder.glob("h5/*.csv")), [])
        for table in ("traces", "events", "measures", "spectrum"):
            cells = columns(self.folder / "csv" / f"{table}.csv")
            for name in {heading.split("[")[0] for heading in cells}:
                with self.subTest(table=table, name=name):
                    own = [column for heading, column in cells.items() if heading.split("[")[0] == name]
                    wanted = [cell for row in zip(*own, strict=True) for cell in row]
                    kind = str if name in ("event", "population") else float
                    self.assertEqual([*map(kind, self.dump("-d", f"/{table}/{name}"))], [*map(kind, wanted)])
        self.assertEqual(self.dump("-d", "/elements"), ["3", "0"])
        self.assertEqual(self.dump("-a", "/format_version"), ["1"])
        for path, unit in {"traces/t": "ms", "traces/m": "mV", "measures/k": "1/ms", "measures/end": "mV"}.items():
            self.assertEqual(self.dump("-a", f"/{path}/units"), [unit])

    def test_a_full_disk_leaves_earlier_hdf5_whole(self):
        self.simrun("decay.cfg", "format=hdf5", "--out", "h5", "--no-plot")
        earlier = contents(self.folder / "h5")
        larger = ("count=100000", "record.elements=all", "format=hdf5", "--out", "h5")
        for limit in (1 << 19, 1 << 22):
            with self.subTest(limit):
                self.simrun(
                    "decay.cfg",
                    *larger,
                    status=1,
                    says="free some disk space",
                    preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
                )
                self.assertEqual(contents(self.folder / "h5"), earlier)

    def plots(self, *words):
        process = self.start(*words, "--out", "out")
        self.assertEqual(process.communicate(timeout=300)[1], "")
        return {path.stem for path in self.folder.glob("out/*.png") if path.stat().st_size > 5000}

    def points(self, name, kind):
        return [value for (value,) in struct.iter_unpack(kind, (self.folder / f"out/{name}.bin").read_bytes())]

    def test_each_question_gets_its_plot_and_the_run_repeats(self):
        self.write("full.cfg", FULL)
        wanted = {"traces", "measure.n", "measure.end", "raster", "bifurcation.x", "spectrum"}
        self.assertEqual(self.plots("full.cfg"), wanted | {"plot.y_against_x", "plot.end_against_n"})
        self.simrun("out/run.cfg", "--out", "again", "--no-plot")
        for table in self.folder.glob("out/*.csv"):
            self.assertEqual(table.read_text(), (self.folder / "again" / table.name).read_text())
        self.assertEqual(self.simrun("plot", "again").count(".png"), 8)

    def test_a_map_has_each_point_in_its_place_and_logarithmic_tics(self):
        sweeps = ("sweep.k={from=0.001;to=1;count=31;log=true;}", "sweep.x=1,2")
        self.assertEqual(self.plots("decay.cfg", *sweeps, "measure.top=k*max(x)", "record=false"), {"measure.top"})
        pixels = self.points("measure.top", "f")
        self.assertEqual((pixels[30], pixels[61], round(pixels[10], 6)), (1, 2, 0.01))
        self.assertIn("'0.01' 10.000, '0.1' 20.000", (self.folder / "out/measure.top.gp").read_text())

    def test_a_histogram_counts_every_trial(self):
        self.plots("decay.cfg", "trials=5000", "set.x=poisson(3)", "measure.n=max(x)", "record=false")
        bars = self.points("measure.n", "d")
        self.assertEqual((bars[0:6:2], sum(bars[1::2])), ([0, 1, 2], 5000))

    def test_plots_of_nothing_are_drawn_or_left_out_in_silence(self):
        never = ("equations=state x = 1; param k = 1; event e when x > 2", "record.at_events=x", "measure.a=first(e)")
        for more in (("trials=3",), ("sweep.k=1,2",), ("sweep.k=1,2", "sweep.x=0,1"), ("count=2",)):
            with self.subTest(more):
                self.assertLessEqual({"traces", "raster"}, self.plots("decay.cfg", *never, *more))
