"""A projection that an earlier run hands on keeps what was drawn for each of its synapses."""

from command import CommandTest, columns

RULES = {"chance": "probability = 0.3", "degree": "indegree = 4", "pairs": "total = 40"}
PROJECTION = """{ name = "%s"; from = "a"; to = "a"; %s; delay = "uniform(1, 5)";
                  equations = "on pre do weight += 1"; record = { variables = ["delay"]; elements = "all"; }; }"""


class RestoredWiring(CommandTest):
    def test_random_delays_are_those_of_the_earlier_run(self):
        projections = ", ".join(PROJECTION % item for item in RULES.items())
        text = f"""populations = {{ a = {{ model = "lif"; count = 12; record = false; }}; }};
                   duration = 1; dt = 1; projections = ({projections});"""
        self.write("net.cfg", text)
        self.simrun("net.cfg", "--no-plot", "--out", "earlier")
        self.simrun("net.cfg", "initial=earlier", "--no-plot", "--out", "later")
        earlier, later = (columns(self.folder / name / "traces.csv") for name in ("earlier", "later"))
        self.assertGreater(len({values[0] for values in earlier.values()}), 100)
        self.assertEqual(later, earlier)
