"""What the tests of the simrun command share."""

import csv
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SIMRUN = os.environ.get("SIMRUN", str(ROOT / "build" / "simrun"))
BUILD = Path(SIMRUN).parent
DECAY = """
equations = "time [ms]; param k = 1; state x = 1 [mV]; x' = -k*x";
duration = 1; dt = 0.125; method = "euler";
"""


def columns(path):
    with path.open(newline="") as file:
        rows = list(csv.reader(file))
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


class CommandTest(unittest.TestCase):
    """Each test works in an empty folder that holds decay.cfg."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.out = self.folder / "results" / "decay"
        self.write("decay.cfg", DECAY)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *words, env=None, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [SIMRUN, *map(str, words)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            text=True,
            **streams | options,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, says=""):
        output, messages = process.communicate(timeout=300)
        self.assertEqual(process.returncode, status, messages)
        self.assertIn(says, messages or "")
        return output

    def simrun(self, *words, status=0, says="", **options):
        return self.finish(self.start(*words, **options), status, says)

    def shell(self, script, commands=BUILD, status=0, **variables):
        """Gives both streams. `simrun` in the script is the one in the folder `commands`."""
        env = os.environ | {name: str(value) for name, value in variables.items()}
        env["PATH"] = f"{commands}:{env['PATH']}"
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=env, text=True, timeout=300, **streams)
        self.assertEqual(done.returncode, status, f"{script}\n{done.stdout}")
        return done.stdout
