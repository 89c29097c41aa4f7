"""The programs in examples/. fit.c must find the parameters from which another program made a recording."""

import os
import re
import subprocess
from pathlib import Path

from command import ROOT, SIMRUN, CommandTest


class Programs(CommandTest):
    def fit(self, *words):
        command = [Path(SIMRUN).parent / "examples/fit", ROOT / "examples/fit.cfg", *words]
        cache = {"XDG_CACHE_HOME": str(self.folder)}
        return subprocess.run(command, env=os.environ | cache, capture_output=True, text=True, check=False)

    def test_fit_recovers_them_with_one_program(self):
        fitted = self.fit("gNa=20:300", "gK=5:100", "gL=0:2")
        self.assertEqual((fitted.returncode, fitted.stderr), (0, ""))
        found = {name: float(value) for name, value in re.findall(r"(\w+) = (\S+)", fitted.stdout)}
        for name, value in {"gNa": 90, "gK": 28, "gL": 0.5}.items():
            self.assertAlmostEqual(found[name] / value, 1, delta=0.02, msg=name)
        self.assertLess(found["error"], 0.3)
        self.assertEqual(len(list((self.folder / "simrun").iterdir())), 1)

    def test_the_manual_shows_a_program_that_runs(self):
        listing = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c-interface.md").read_text(), re.DOTALL)[0]
        self.assertIn(listing, (ROOT / "examples/switch_off.c").read_text())
        output = subprocess.check_output([Path(SIMRUN).parent / "examples/switch_off"], text=True)
        peaks = [int(number) for number in re.findall(r"-?\d+", output)]
        self.assertEqual([peak > 30 for peak in peaks], [False, False, True, False, True, False])

    def test_fit_passes_on_a_mistake(self):
        self.assertIn("did you mean 'gNa'", self.fit("gna=20:300").stderr)
