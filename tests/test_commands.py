"""The commands and the files that they write, as a user meets them."""

import json
import os
import pty
import re
import shutil
import subprocess

from command import DECAY, CommandTest, columns, contents

PNG = b"\x89PNG"


class Running(CommandTest):
    def test_a_run_writes_traces_a_report_and_a_plot(self):
        summary = self.simrun("decay.cfg")
        self.assertIn("decay: 1 element, 8 steps of euler, double precision\n", summary)
        self.assertIn("wrote   results/decay/  traces.csv  traces.png\n", summary)
        traces = columns(self.out / "traces.csv")
        self.assertEqual(list(traces), ["t", "x[0]"])
        self.assertEqual([float(x) for x in traces["x[0]"]], [0.875**step for step in range(9)])
        self.assertEqual(traces["t"][:3], ["0", "0.125", "0.25"])
        report = json.loads((self.out / "run.json").read_text())
        self.assertEqual([report[key] for key in ("elements", "steps", "launches", "readbacks")], [1, 8, 1, 1])
        seconds = report["seconds"]
        self.assertEqual(list(seconds), ["setup", "build", "loop", "readback", "write", "plot", "total"])
        self.assertLessEqual(sum(seconds.values()), 2.001 * seconds["total"])
        self.assertIn(report["version"], self.simrun("--version"))
        self.assertIn(report["device"], self.simrun("devices"))
        self.assertTrue((self.out / "traces.png").read_bytes().startswith(PNG))
        self.assertIn("'x (mV)'", (self.out / "traces.gp").read_text())

    def test_settings_name_the_folder(self):
        self.assertEqual(self.simrun("decay.cfg", "duration=2", "--quiet", "--no-plot"), "")
        self.simrun("decay.cfg", "duration=4/2", "--no-plot")
        self.simrun("decay.cfg", "duration=4*2", "--no-plot")
        names = [path.name for path in self.folder.glob("results/*")]
        self.assertIn("decay_duration=2", names)
        self.assertEqual(len(names), 3)

    def test_the_stored_run_file_repeats_the_run_anywhere(self):
        self.write("cells/models/cell.model", "param k = uniform(1, 2)\nstate x = 1\nx' = -k*x")
        self.write("cells/cell.cfg", 'model = "models/cell.model"; duration = 1; dt = 0.1; count = 20;')
        self.simrun("cells/cell.cfg", "trials=2", "sweep.x=1,2", "seed=7", "--out", "first", "--no-plot")
        shutil.rmtree(self.folder / "cells")
        self.simrun("first/run.cfg", "--out", "second", "--no-plot")
        self.simrun("second/run.cfg", "--out", "second", "--no-plot")
        first, second = contents(self.folder / "first"), contents(self.folder / "second")
        for name in ("traces.csv", "measures.csv", "run.cfg", "cell.model"):
            self.assertEqual(first[name], second[name])
        measures = columns(self.folder / "first/measures.csv")
        self.assertEqual(list(measures), ["element", "x", "trial"])
        self.assertEqual([measures[name][61] for name in measures], ["61", "2", "1"])

    def test_a_model_file_runs_directly_even_into_its_own_folder(self):
        model = self.write("cell.model", "state x = 0\r\nx' = 2")
        for _ in range(2):
            self.simrun("cell.model", "duration=1", "dt=0.5", "--out", ".", "--no-plot")
        self.assertEqual(columns(self.folder / "traces.csv")["x[0]"], ["0", "1", "2"])
        self.simrun("decay.cfg", "--out", ".", "--no-plot")
        self.assertEqual(model.read_bytes(), b"state x = 0\r\nx' = 2")

    def test_a_wide_table_keeps_its_order(self):
        self.simrun("decay.cfg", "count=30000", "set.x=self.index", "record.elements=all", "--out", "wide")
        traces = columns(self.folder / "wide/traces.csv")
        for element in range(0, 30000, 7):
            self.assertEqual([float(x) for x in traces[f"x[{element}]"][:3]], [element * 0.875**k for k in range(3)])

    def test_a_diverging_element_is_named_and_the_rest_finish(self):
        says = "state 'x' of element 1 (k = -8e+200) is not finite at t = 0.25"
        self.simrun("decay.cfg", "sweep.k=0,-8e200", "--out", "out", status=1, says=says)
        traces = columns(self.folder / "out/traces.csv")
        self.assertEqual(traces["x[0]"], ["1"] * 9)
        self.assertEqual(traces["x[1]"], ["1", "1e+200"] + [""] * 7)
        self.assertEqual(columns(self.folder / "out/measures.csv")["failed_at"], ["", "0.25"])
        self.assertTrue((self.folder / "out/traces.png").exists())

    def test_a_decimal_comma_locale_changes_nothing(self):
        subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", self.folder / "de_DE.UTF-8"], check=True)
        german = {"LOCPATH": str(self.folder), "LC_ALL": "de_DE.UTF-8"}
        printed = subprocess.run(["printf", "%.1f", "1"], env=os.environ | german, capture_output=True, check=True)
        self.assertEqual(printed.stdout, b"1,0")
        self.simrun("decay.cfg", "--out", "plain")
        self.simrun("decay.cfg", "--out", "german", env=german)
        for name in ("traces.csv", "run.cfg", "traces.gp", "traces.png"):
            self.assertEqual(contents(self.folder / "plain")[name], contents(self.folder / "german")[name])

    def test_a_terminal_shows_progress(self):
        terminal, other_end = pty.openpty()
        process = self.start("decay.cfg", "duration=1e11", "set.k=0.1*sin(x)", "--out", "out", stderr=other_end)
        os.close(other_end)
        with os.fdopen(terminal, "rb", buffering=0) as screen:
            shown = b""
            while b"left" not in shown:
                shown += screen.read(100)
            process.terminate()
            self.finish(process, status=130)
        self.assertRegex(shown, rb"\d%  \d+:\d\d:\d\d left")


class Plots(CommandTest):
    def test_plot_draws_what_no_plot_left_out(self):
        self.simrun("decay.cfg", "--no-plot")
        self.assertFalse((self.out / "traces.png").exists())
        self.assertIn("x (mV)", self.simrun("plot", self.out, "--show", env={"DISPLAY": "", "WAYLAND_DISPLAY": ""}))
        self.assertTrue((self.out / "traces.png").read_bytes().startswith(PNG))
        self.simrun("plot", ".", status=2, says="no plot script")

    def test_without_gnuplot_the_run_succeeds(self):
        self.simrun("decay.cfg", "--no-plot")
        tools = self.folder / "tools"
        tools.mkdir()
        (tools / "ld").symlink_to(shutil.which("ld"))
        self.simrun("decay.cfg", env={"PATH": str(tools)}, says="then run: simrun plot results/decay")
        self.assertTrue((self.out / "traces.csv").exists())
        self.simrun("plot", self.out, env={"PATH": str(tools)}, status=1, says="install it")

    def test_awkward_traces_still_plot(self):
        for setting in ("record.from=1", "set.k=0", "set.x=0", "set.x=1e-300", "set.x=-1e300", "set.k=1e-15"):
            with self.subTest(setting):
                self.simrun("decay.cfg", setting, "--out", "out")
                self.assertTrue((self.folder / "out/traces.png").exists())

    def test_thinning_keeps_a_spike_of_one_sample(self):
        self.simrun(
            "decay.cfg",
            "duration=2e4",
            "set.k=3*pulse(777.125, dt)",
            'record={every=0.125; variables="k"}',
            "--out",
            "out",
        )
        points = memoryview((self.folder / "out/traces.bin").read_bytes()).cast("d")
        self.assertLess(len(points), 20000)
        self.assertIn((777.125, 3), list(zip(points[::2], points[1::2], strict=True)))

    def test_the_users_text_stays_text(self):
        awkward = "it's `touch ran` \"; system('touch ran') @x $(touch ran) \\"
        self.write("cell.model", f"time [{awkward}]\nstate x = 1 [{awkward} */]\nx' = -x")
        self.write(f"{awkward}.cfg", 'model = "cell.model"; duration = 1; dt = 0.5;')
        self.simrun(f"{awkward}.cfg")
        self.assertTrue((self.folder / "results" / awkward / "traces.png").exists())
        self.assertEqual(list(self.folder.rglob("ran")), [])
        self.assertNotIn("touch ran", self.simrun("kernel", f"{awkward}.cfg"))


class OtherCommands(CommandTest):
    NO_DRIVER = {"OCL_ICD_VENDORS": "/nonexistent", "OCL_ICD_FILENAMES": ""}

    def test_check_and_kernel_need_no_device(self):
        report = self.simrun("check", "decay.cfg", "count=1e6", env=self.NO_DRIVER)
        self.assertIn("memory  24 MB on the device", report)
        self.assertRegex(self.simrun("kernel", "decay.cfg", env=self.NO_DRIVER), r"void integrate[^}]*_x\b")
        self.write("bad.cfg", DECAY.replace("-k*x", "-kk*x"))
        self.simrun("check", "bad.cfg", status=2, says="bad.cfg:2:62: error: unknown name 'kk'; did you mean 'k'?")
        self.assertFalse((self.folder / "results").exists())

    def test_a_missing_driver_or_device_says_what_to_do(self):
        self.simrun("decay.cfg", env=self.NO_DRIVER, status=1, says="apt install pocl-opencl-icd")
        self.simrun("devices", env=self.NO_DRIVER, status=1, says="no OpenCL driver")
        self.simrun("decay.cfg", "device=abacus", status=1, says="set 'device' to auto or one of: 0 (")
        self.assertEqual(list(self.folder.glob("results/*")), [])

    def test_every_starter_is_a_good_run_file_with_or_without_its_comments(self):
        models = [line.split()[0] for line in self.simrun("models").splitlines()]
        self.assertIn("hodgkin_huxley", models)
        for model in models:
            starter = self.simrun("new", model)
            for text in (starter, re.sub(r"# (?!sweep)(\w+ = )", r"\1", starter), starter.replace("# sweep", "sweep")):
                self.write("first.cfg", text)
                self.assertIn("no mistakes", self.simrun("check", "first.cfg"))
        self.simrun("new", "lorentz", status=2, says="did you mean 'lorenz'?")

    def test_scale_runs_each_value(self):
        table = self.simrun("scale", "decay.cfg", "record.variables=x,k", "count=1,10,100", "--out", "out")
        self.assertEqual(len(table.splitlines()), 5)
        scaling = columns(self.folder / "out/scaling.csv")
        self.assertEqual((scaling["count"], scaling["elements"]), (["1", "10", "100"],) * 2)
        self.assertTrue((self.folder / "out/scaling.png").exists())
        self.simrun("scale", "decay.cfg", "set.k=-1,+max(1,2)", "--out", "out")
        self.assertEqual(columns(self.folder / "out/scaling.csv")["set.k"], ["-1", "'+max(1,2)"])
        self.assertTrue((self.folder / "out/scaling.png").exists())
        self.simrun("scale", "decay.cfg", "count=1", status=2, says="several values")

    def test_misuse_is_a_mistake_in_the_input(self):
        for words in ([], ["--fast"], ["chek", "decay.cfg"], ["absent.cfg"], ["."], ["decay.cfg", "--out"], ["new"]):
            with self.subTest(words):
                self.simrun(*words, status=2, says="simrun")
        (self.folder / "wide.cfg").write_text(DECAY, encoding="utf-16")
        self.simrun("wide.cfg", status=2, says="save it as UTF-8")
        self.assertIn("precision", self.simrun("--help"))
