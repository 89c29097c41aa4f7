"""A run that is stopped or killed goes on from its checkpoint, and ends with the bytes of an unbroken one."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

from command import ROOT, CommandTest, columns, contents
from systems import CELLS, CONTROLLED, NETWORK, TISSUE, differing, report, run_long_enough

KILLS = int(os.environ.get("SIMRUN_TEST_KILLS", "26"))  # for each system
OFTEN = ("run.cfg", "checkpoint=0.001", "--no-plot", "--out", "out")
ENDLESS = CELLS.replace("duration = 1500", "duration = 1e9").replace("every = 2", "every = 1e5")
# Every later release must go on from it.
STORED = ROOT / "tests/stored/checkpoint"


class Checkpoints(CommandTest):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out"

    def run_whole(self, text):
        run_long_enough(self, text, 0.8, "run.cfg", "--no-plot")

    def stop_after_a_checkpoint(self, *words, number=signal.SIGKILL):
        state = self.out / "state.h5"
        before = state.exists() and state.stat().st_mtime_ns
        process = self.start(*OFTEN, *words)
        while not state.exists() or state.stat().st_mtime_ns == before:
            self.assertIsNone(process.poll())
            time.sleep(0.002)
        process.send_signal(number)
        return process.communicate()[1]

    def stop_at_once(self, says, **options):
        process = self.start(*OFTEN, **options)
        while not (self.out / ".simrun-drafts/run.cfg").exists():
            self.assertIsNone(process.poll())
            time.sleep(0.002)
        process.terminate()
        self.finish(process, 130, says)

    def check_kills(self, text):
        self.run_whole(text)
        chance = random.Random(8)
        started = time.monotonic()
        self.stop_after_a_checkpoint()
        patience = time.monotonic() - started + 0.2
        kills = resumed = 0
        while kills < KILLS or self.out.exists():
            process = self.start(*OFTEN)
            try:
                process.wait(chance.uniform(0.2, 1) * patience if kills < KILLS else None)
            except subprocess.TimeoutExpired:
                process.send_signal(chance.choice([signal.SIGKILL] * 3 + [signal.SIGINT, signal.SIGTERM]))
            output, messages = process.communicate()
            self.assertNotIn("warning", messages)
            self.assertIn(process.returncode, (0, 130, -signal.SIGKILL, -signal.SIGINT, -signal.SIGTERM), messages)
            kills += process.returncode != 0
            if process.returncode == 0:
                self.assertEqual(differing(self.out, self.folder / "whole"), [])
                resumed += "resumed" in output and report(self.out)["steps"] < report(self.folder / "whole")["steps"]
                shutil.rmtree(self.out)
        self.assertGreater(resumed, 0)

    def test_independent_elements(self):
        self.check_kills(CELLS)

    def test_error_control(self):
        self.check_kills(CONTROLLED)

    def test_tissue(self):
        self.check_kills(TISSUE)

    def test_a_network(self):
        self.check_kills(NETWORK)

    def test_a_changed_run_begins_at_the_start(self):
        self.write("a.csv", "0,1\n1,1\n")
        self.write("run.cfg", ENDLESS.replace("param a = 1;", "param a = 1; table f = 'a.csv';"))
        self.stop_after_a_checkpoint()
        for change in ("set.w=1", "duration=2e9", "record.every=1e6", "seed=2"):
            self.assertIn("other settings or files", self.stop_after_a_checkpoint(change, number=signal.SIGINT))
        self.assertNotIn("warning", self.stop_after_a_checkpoint(change, "device=cpu", number=signal.SIGINT))
        self.write("a.csv", "0,1\n1,2\n")
        self.assertIn("other settings or files", self.stop_after_a_checkpoint(change, number=signal.SIGINT))

    def test_a_slip_of_the_hand_loses_no_checkpoint(self):
        self.run_whole(CELLS)
        self.stop_after_a_checkpoint(number=signal.SIGINT)
        self.stop_after_a_checkpoint("seed=2", number=signal.SIGINT)
        self.assertIn("resumed", self.simrun(*OFTEN))
        self.assertEqual(differing(self.out, self.folder / "whole"), [])

    def test_damage_is_named_and_never_used(self):
        self.run_whole(CELLS)
        self.stop_after_a_checkpoint()
        shutil.rmtree(self.out / ".simrun-drafts")
        kept = contents(self.out)
        (journal,) = (name for name in kept if name.endswith(".journal"))
        state = kept["state.h5"]
        half = len(state) // 2
        for name, damaged in (
            ("state.h5", b""),
            ("state.h5", state[:half]),
            ("state.h5", state[:-8]),
            ("state.h5", state[:half] + bytes([state[half] ^ 1]) + state[half + 1 :]),
            ("state.h5", state[:60] + bytes(40) + state[100:]),
            (journal, b""),
            (journal, kept[journal][:300] + b"?" + kept[journal][301:]),
        ):
            for other, bytes_ in (kept | {name: damaged}).items():
                (self.out / other).write_bytes(bytes_)
            process = self.start("run.cfg", "--no-plot", "--out", "out")
            output, messages = process.communicate()
            self.assertRegex(messages, f"{name}'.* is damaged")
            self.assertNotIn("resumed", output)
            self.assertEqual(differing(self.out, self.folder / "whole"), [])
            shutil.rmtree(self.out)
            self.out.mkdir()

    def test_a_full_disk_leaves_the_last_good_one(self):
        self.run_whole(CELLS)
        # While a slow disk takes a checkpoint the run could near its end, and leave nothing to interrupt.
        self.stop_at_once("goes on from the checkpoint")
        good = (self.out / "state.h5").read_bytes()
        limit = (len(good) // 2,) * 2
        self.stop_at_once(
            "state.h5': File too large", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        )
        self.assertEqual((self.out / "state.h5").read_bytes(), good)
        self.assertIn("resumed", self.simrun(*OFTEN))
        self.assertEqual(differing(self.out, self.folder / "whole"), [])

    def test_spectra_and_hdf5_after_a_checkpoint(self):
        text = CONTROLLED.replace('height = "mean(z)"', 'pitch = "peak_frequency(z)"').replace("1500", "400")
        self.run_whole(text + 'spectrum = ["z"]; format = "hdf5";')
        self.stop_after_a_checkpoint()
        self.assertIn("resumed", self.simrun(*OFTEN))
        self.assertEqual(differing(self.out, self.folder / "whole"), [])

    def test_results_that_streamed_out_before_the_first_checkpoint(self):
        self.write(
            "run.cfg",
            """equations = "param k = 1; state u = self.x; u' = k"; sweep = { k = [1, 2]; }; method = "euler";
            grid = { size = [1000, 500]; spacing = 1; }; duration = 500; dt = 0.125; precision = "single";
            record = { frames = { variables = ["u"]; every = 10; }; }; format = "hdf5";""",
        )
        words = ("run.cfg", "--no-plot", "--out", "out")
        draft = self.out / ".simrun-drafts/results.h5"
        process = self.start(*words)
        while not draft.exists() or draft.stat().st_size < 1e8:
            self.assertIsNone(process.poll())
            time.sleep(0.002)
        process.terminate()
        self.finish(process, 130, "goes on from the checkpoint")
        self.assertIn("resumed", self.simrun(*words))
        self.simrun(*words[:-1], "whole")
        subprocess.run(["h5diff", "out/results.h5", "whole/results.h5"], cwd=self.folder, check=True)

    def test_false_leaves_no_state(self):
        self.simrun("decay.cfg", "--no-plot", "--out", "out")
        self.assertIn("state.h5", contents(self.out))
        self.simrun("decay.cfg", "checkpoint=false", "--no-plot", "--out", "out")
        self.assertNotIn("state.h5", contents(self.out))
        self.simrun("decay.cfg", "checkpoint=0", status=2, says="'checkpoint'")

    def test_a_stored_checkpoint_goes_on(self):
        shutil.copytree(STORED, self.out)
        self.assertIn("resumed", self.simrun(STORED.with_suffix(".cfg"), "--no-plot", "--out", "out"))
        traces = columns(self.out / "traces.csv")
        self.assertEqual([float(x) for x in traces["x[1]"]], [2 * float(t) for t in traces["t"]])
        self.assertEqual(len(traces["t"]), 301)
        self.assertEqual(columns(self.out / "events.csv")["t"], ["500.5", "1000.5"])
