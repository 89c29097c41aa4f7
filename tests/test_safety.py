"""Whatever goes wrong, earlier results and other people's files stay whole."""

import os
import resource
import signal
import time

from command import CommandTest, columns, contents

ENDLESS = ("decay.cfg", "duration=1e11", "set.k=0.1*sin(x)", "--out", "results/decay")


class EarlierResults(CommandTest):
    def setUp(self):
        super().setUp()
        self.simrun("decay.cfg", "sweep.k=1,2", "--out", self.out)
        self.write("results/decay/notes.txt", "mine")
        self.earlier = contents(self.out)

    def start_endless_run(self):
        process = self.start(*ENDLESS)
        while not (self.out / ".simrun-drafts/run.cfg").exists():
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        return process

    def test_a_new_run_replaces_only_simruns_files(self):
        self.simrun("decay.cfg", "--no-plot")
        self.assertEqual(set(self.earlier) - set(contents(self.out)), {"measures.csv", "traces.png"})
        self.assertEqual(contents(self.out)["notes.txt"], b"mine")
        self.assertEqual(list(columns(self.out / "traces.csv")), ["t", "x[0]"])

    def test_a_file_that_simrun_did_not_write_is_never_replaced(self):
        mine = self.write("mine/run.cfg", (self.folder / "decay.cfg").read_text())
        before = contents(mine.parent)
        self.simrun(mine, "--out", "mine", status=1, says="simrun did not write it")
        self.assertEqual(contents(mine.parent), before)

    def test_a_signal_stops_the_run(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_endless_run()
            process.send_signal(number)
            self.finish(process, status=130, says="goes on from the checkpoint")
            now = contents(self.out)
            now["state.h5"] = now.pop("state.earlier.h5")
            self.assertEqual([name for name in self.earlier if now[name] != self.earlier[name]], [".simrun-files"])

    def test_a_folder_in_use_is_refused_and_a_crash_frees_it(self):
        process = self.start_endless_run()
        self.simrun("decay.cfg", status=1, says="another run is using")
        process.kill()
        process.wait()
        self.assertEqual((self.out / "traces.csv").read_bytes(), self.earlier["traces.csv"])
        self.simrun("decay.cfg")
        self.assertFalse((self.out / ".simrun-drafts").exists())

    def test_a_disk_that_fills_during_the_run(self):
        words = ("decay.cfg", "count=100000", "set.x=uniform()", "record.elements=all", "--out", self.out)
        limit = (5_000_000, 5_000_000)
        self.simrun(
            *words,
            status=1,
            says="traces.csv': File too large; free some disk space",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        )
        self.assertEqual(contents(self.out), self.earlier)

    def test_a_run_too_large_is_refused_with_its_size_and_setting(self):
        out = ("--out", self.out)
        self.simrun("decay.cfg", "count=1e12", *out, status=2, says="needs 24 TB of memory")
        self.simrun("decay.cfg", "count=2", "trials=1e12", *out, status=2, says="reduce 'trials'")
        long = ("duration=1e12", "count=8", "record.every=0.125")
        self.simrun("decay.cfg", *long, *out, status=2, says="1.34 PB of disk space")
        self.assertEqual(contents(self.out), self.earlier)

    def test_an_unwritable_folder(self):
        self.simrun("decay.cfg", "--out", "decay.cfg/inside", status=1, says="name another folder with --out")


class ProgramCache(CommandTest):
    def setUp(self):
        super().setUp()
        self.cache = {"XDG_CACHE_HOME": str(self.folder / "cache")}

    def run_and_check(self, *more, env=None):
        self.simrun("decay.cfg", "--no-plot", "--out", "out", *more, env=env or self.cache)
        self.assertEqual(columns(self.folder / "out/traces.csv")["x[0]"][1], "0.875")

    def entries(self):
        return list((self.folder / "cache/simrun").iterdir())

    def test_a_second_run_uses_the_entry_whatever_its_length(self):
        self.run_and_check()
        (entry,) = self.entries()
        written = entry.stat().st_ino
        self.run_and_check("duration=2", "seed=5")
        self.assertEqual([path.stat().st_ino for path in self.entries()], [written])

    def test_a_damaged_or_outdated_entry_is_replaced(self):
        self.run_and_check()
        (entry,) = self.entries()
        whole = entry.read_bytes()
        driver_at = whole.index(b";", 8) - 1
        another_driver = whole[:driver_at] + b"?" + whole[driver_at + 1 :]
        flipped = whole[:-50] + bytes([whole[-50] ^ 1]) + whole[-49:]
        for damaged in (b"", whole[:20], whole[:-100], flipped, another_driver):
            entry.write_bytes(damaged)
            self.run_and_check()
            self.assertNotEqual(entry.read_bytes(), damaged)

    def test_runs_that_start_together_share_it(self):
        runs = [self.start("decay.cfg", "--no-plot", "--out", f"out{i}", env=self.cache) for i in range(4)]
        for run in runs:
            self.finish(run)
        self.assertEqual(len(self.entries()), 1)
        self.run_and_check()

    def test_a_cache_that_cannot_be_written_is_done_without(self):
        self.write("cache/simrun", "a file in the folder's place")
        self.run_and_check()


class Memory(CommandTest):
    def peak_bytes(self, *settings):
        for _ in range(2):  # the first run compiles
            process = self.start("decay.cfg", "--no-plot", "--quiet", "--out", "out", *settings)
            _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
        return usage.ru_maxrss * 1024

    def test_memory_does_not_grow_with_steps(self):
        few = self.peak_bytes("duration=1e3", "record.every=10")
        many = self.peak_bytes("duration=1e7", "record.every=1e5")
        self.assertLess(many - few, 10e6)
