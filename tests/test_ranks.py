"""Ranks, and several devices, give the bytes of one process on one device."""

import os
import shutil
import signal
import subprocess
import time

from command import SIMRUN, CommandTest
from systems import CELLS, CONTROLLED, NETWORK, TISSUE, differing, report, run_long_enough

# All ranks are on this machine, so they need no network.
MPIRUN = (
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    "--bind-to",
    "none",
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "self,vader",
)
TWO_CPUS = {"POCL_DEVICES": "pthread pthread"}


class Ranks(CommandTest):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out"
        self.words = ["run.cfg", "device=cpu", "--no-plot"]

    def launch(self, *programs):
        process = subprocess.Popen(
            [*MPIRUN, *map(str, programs)],
            cwd=self.folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            stdin=subprocess.DEVNULL,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.terminate)
        return process

    def on(self, ranks, *more):
        return ("-n", ranks, SIMRUN, *self.words, "--out", "out", *more)

    def run_whole(self, text, *settings, status=0):
        self.write("run.cfg", text)
        self.words += settings
        self.simrun(*self.words, "--out", "whole", status=status)

    def check_counts(self, text, *settings, counts=(1, 2, 3, 4), status=0, says=""):
        self.run_whole(text, *settings, status=status)
        for ranks in counts:
            with self.subTest(ranks=ranks):
                output = self.finish(self.launch(*self.on(ranks)), status, says)
                self.assertEqual(output.count("wrote"), 1)
                self.assertEqual(differing(self.out, self.folder / "whole"), [])
                self.assertLessEqual(len(self.working_ranks()), ranks)
        # With an empty cache, one rank may be through a sweep before the others have compiled.
        if len(self.working_ranks()) < 2:
            self.finish(self.launch(*self.on(ranks)), status, says)
            self.assertEqual(differing(self.out, self.folder / "whole"), [])
        self.assertGreater(len(self.working_ranks()), 1)

    def working_ranks(self):
        return {stint["rank"] for stint in report(self.out)["work"]}

    def test_a_sweep(self):
        self.check_counts(CELLS)

    def test_error_control_with_failures(self):
        text = CONTROLLED.replace("event peak", "state u = 1; u' = if(rho > 35, u^2, 0); event peak")
        self.check_counts(text, "duration=300", counts=(3,), status=1, says="31 of 96 elements failed")

    def test_tissue(self):
        self.check_counts(TISSUE, "duration=20")

    def test_a_network(self):
        self.check_counts(NETWORK, "duration=300")

    def test_sweeps_of_tissue_and_of_networks(self):
        self.check_counts(TISSUE, "duration=40", "trials=5", counts=(3,))
        self.words = self.words[:3]
        self.check_counts(NETWORK, "duration=6000", "trials=5", counts=(3,))

    def test_spectra_and_peaks(self):
        peaks = ("measure.pitch=peak_frequency(v)", "spectrum=v")
        self.check_counts(CELLS, *peaks, "duration=100", counts=(2,))
        self.words = self.words[:3]
        self.check_counts(TISSUE, *peaks, "duration=10", counts=(2,))

    def stop_after_a_checkpoint(self, ranks, number=signal.SIGTERM):
        state = self.out / "state.h5"
        before = state.exists() and state.stat().st_mtime_ns
        process = self.launch(*self.on(ranks, "checkpoint=0.001"))
        while not state.exists() or state.stat().st_mtime_ns == before:
            self.assertIsNone(process.poll())
            time.sleep(0.002)
        children = subprocess.run(
            ["pgrep", "-P", str(process.pid)], capture_output=True, text=True, check=True
        ).stdout.split()
        os.kill(int(children[-1]), number)
        self.finish(process, *(130, "goes on from the checkpoint") if number == signal.SIGTERM else (128 + number,))

    def test_a_checkpoint_goes_on_with_other_ranks(self):
        for text, seconds in ((CELLS, 3), (TISSUE, 1.5), (NETWORK, 0.8)):
            run_long_enough(self, text, seconds, *self.words)
            self.stop_after_a_checkpoint(3)
            self.stop_after_a_checkpoint(1 if text == TISSUE else 4, signal.SIGKILL)
            self.assertIn("resumed", self.finish(self.launch(*self.on(2))))
            self.assertEqual(differing(self.out, self.folder / "whole"), [])
            shutil.rmtree(self.out)

    def check_one_message(self, programs, status, says):
        process = self.launch(*programs)
        _, messages = process.communicate(timeout=120)
        self.assertEqual((process.returncode, messages.count("error:")), (status, 1), messages)
        self.assertIn(says, messages)

    def test_a_failure_ends_all_ranks_with_one_message(self):
        for text in (CELLS, TISSUE):
            self.write("run.cfg", text)
            self.check_one_message((*self.on(2), ":", *self.on(1, "device=abacus")), 1, "rank 2 has failed")
        self.check_one_message(self.on(3, "dt=-1"), 2, "'dt'")
        self.check_one_message(self.on(2, "--colour"), 2, "unknown option")
        self.check_one_message(self.on(2, "--out", "run.cfg/inside"), 1, "cannot write")
        self.check_one_message((*self.on(1), ":", *self.on(1, "seed=2")), 2, "different settings")
        self.assertFalse(self.out.exists())

    def test_a_plain_run_does_not_load_mpi(self):
        self.assertNotIn("libmpi", subprocess.run(["ldd", SIMRUN], capture_output=True, text=True, check=True).stdout)

    def test_two_devices_share_a_sweep(self):
        if len(self.simrun("devices", env=TWO_CPUS).splitlines()) != 2:
            self.skipTest("it needs PoCL, and no other device")
        run_long_enough(self, CELLS, 5, *self.words)
        self.simrun(*self.words, "device=all", "--out", "out", env=TWO_CPUS)
        self.assertEqual(differing(self.out, self.folder / "whole"), [])
        work = report(self.out)["work"]
        end = max(stint["to"] for stint in work)
        self.assertEqual({stint["device_number"] for stint in work}, {0, 1})
        self.assertAlmostEqual(sum(stint["count"] * (stint["to"] - stint["from"]) for stint in work) / end, 384, 2)
