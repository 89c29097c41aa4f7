"""simrun verify."""

from command import CommandTest

SLOW = """
equations = "state x = 0; x' = cos(t); state store = 100; store' = 1e-4"; duration = 50; dt = 0.01;
precision = "single";
record = { variables = "x"; };
"""


class Verify(CommandTest):
    def test_a_large_step_is_caught(self):
        self.assertIn("good enough: the step", self.simrun("verify", "decay.cfg", "dt=0.001"))
        self.simrun("verify", "decay.cfg", "sweep.k=0.01,7", status=1, says="(k = 7); the step is too large")
        self.assertEqual(list(self.folder.glob("results")), [])

    def test_a_stalled_state_is_caught_though_it_is_not_recorded(self):
        self.write("slow.cfg", SLOW)
        self.simrun("verify", "slow.cfg", status=1, says="'store' moved too far; single precision is not enough")

    def test_noise_is_compared_along_the_same_path(self):
        output = self.simrun("verify", "ornstein_uhlenbeck", "duration=20", "dt=0.05", "trials=1000")
        self.assertIn("dt = 0.025", output)
        self.simrun("verify", "ornstein_uhlenbeck", "duration=200", "dt=10", status=1, says="the step is too large")

    def test_a_loose_tolerance_is_caught(self):
        self.assertIn("against stiff", self.simrun("verify", "izhikevich", "duration=500"))
        self.simrun("verify", "izhikevich", "duration=500", "tolerance=0.3", status=1, says="too loose")
