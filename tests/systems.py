"""A run of each kind of system, with all that can be in flight when it is saved, cut or divided."""

import json
import math
import re
from pathlib import Path

from command import contents

CELLS = """
equations = "
  param a = 1; state v = uniform(); state w = 0; noise xi
  v' = a*(1.2 - delay(v, 0.35)) + 0.05*xi; w' = -w/5 + sin(v)
  event spike when v > 1 do v = 0, w += 1 hold v for 20
";
count = 16; sweep = { a = { from = 1; to = 3; count = 24; }; };
dt = 0.01; duration = 1500; transient = 10; method = "heun";
measure = { rate = "count(spike)"; spread = "std(w)"; };
record = { elements = [383, 3, 200]; every = 2; across = { w_mean = "mean(w)"; }; at_events = ["w"]; };
"""
CONTROLLED = """
model = "lorenz";
equations = "event peak when z' < 0 and z > 60";
sweep = { rho = { from = 20; to = 42; count = 96; }; };
duration = 1500; measure = { height = "mean(z)"; };
record = { elements = [0, 50, 95]; every = 5; events = ["peak"]; };
"""
TISSUE = """
equations = "
  state u = if(self.x < 3, 1, 0); state v = if(self.y < 9, 0.4, 0); noise xi
  u' = 4*(u - u^3 - v) + 0.05*xi; v' = 0.2*delay(u, 0.05) - 0.05*v
  event fires when u > 0.5 and self.index < 900
";
grid = { size = [45, 50]; spacing = 0.5; diffusion = { u = 1; }; };
dt = 0.01; duration = 200; measure = { busy = "time_in(u > 0.5)"; };
record = { every = 0.5; across = { u_mean = "mean(u)"; }; events = ["fires"];
           frames = { variables = ["u", "v"]; every = 20; }; };
"""
NETWORK = """
populations = {
  drive = { model = "poisson"; count = 150; set = { rate = 0.002; }; };
  cells = { model = "lif"; count = 200; set = { V = "uniform(Vr, Vt)"; };
            measure = { spikes = "count(spike)"; }; record = { across = { V_mean = "mean(V)"; }; }; };
};
projections = (
  { name = "learn"; from = "drive"; to = "cells"; indegree = 20; synapse = "stdp"; delay = "uniform(1, 4)";
    weight = 0.005; record = { weights = true; }; },
  { from = "cells"; to = "cells"; probability = 0.1; weight = "normal(-1, 1)"; delay = 1.5; on_spike = "gi += weight"; }
);
dt = 0.1; duration = 60000; record = { every = 50; };
"""


def results(folder):
    """Every file that does not tell how the run went."""
    return {name: bytes_ for name, bytes_ in contents(folder).items() if name not in ("run.json", "run.cfg")}


def report(folder):
    return json.loads((Path(folder) / "run.json").read_text())


def differing(folder, other):
    ours, theirs = results(folder), results(other)
    return sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))


def run_long_enough(test, text, seconds, *words):
    """Leaves run.cfg, and its results in whole/, with a duration that this machine takes some time over."""
    test.write("run.cfg", text)
    test.simrun(*words, "--out", "whole")
    factor = math.ceil(seconds / report(test.folder / "whole")["seconds"]["loop"])
    if factor > 1:
        test.write("run.cfg", re.sub(r"duration = (\d+)", lambda found: f"duration = {factor * int(found[1])}", text))
        test.simrun(*words, "--out", "whole")
