"""Input at each limit of docs/limits.md is accepted, and input past it refused, under a cap on memory and CPU time."""

import os
import resource
import unittest

import cellml
from command import CommandTest, columns

MIB = 1 << 20
STEPS = 'duration = 1; dt = 0.5; method = "euler";'
DECAY = "state x = 1; x' = -x\n"
CELLS = f'model = "lif"; {STEPS} populations = {{ a = {{ count = 2; }}; }};'


def cap(memory):
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def each(pattern, count, between="\n"):
    """With # as each number from 0, and @ as the next."""
    return between.join(pattern.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count))


def model(text, settings=STEPS, kind="model"):
    return {f"m.{kind}": text, "run.cfg": f'model = "m.{kind}"; {settings}'}


def cellml_model(maths, more=""):
    return model(cellml.model(cellml.component("c", "t x=1", f"(eq (diff x t) {maths})", more)), kind="cellml")


def cellml_imports(depth):
    files = {f"{i}.cellml": cellml.model(cellml.imports(f"{i + 1}.cellml", "c=c")) for i in range(depth)}
    return files | {f"{depth}.cellml": cellml_model("x")["m.cellml"], "run.cfg": f'model = "0.cellml"; {STEPS}'}


def xpp_includes(depth):
    files = {f"{i}.ode": f"#include {i + 1}.ode\n" for i in range(depth)}
    return files | {f"{depth}.ode": "x'=-x\n", "run.cfg": 'model = "0.ode";'}


def doubling_calls(levels):
    """About 30 operations for each of 2^levels calls, with the step."""
    return model(f"state x = 1; x' = f{levels}(x); f0(a) = sin(a)\n" + each("f@(a) = f#(a + @) + f#(a*@.5)", levels))


class Limits(CommandTest):
    def attempt(self, files, status=0, says="", memory=4096 * MIB):
        for name, text in files.items():
            self.write(name, text)
        self.simrun("check", "run.cfg", status=status, says=says, preexec_fn=lambda: cap(memory))

    def check_limit(self, most, refusal, files, *further):
        with self.subTest(refusal):
            self.attempt(files(most))
            for size in further or (most + 1,):
                self.attempt(files(size), 2, refusal)

    def test_files(self):
        check = self.check_limit
        check(16 * MIB, "limit of 16 MiB", lambda n: model(f"{DECAY}#".ljust(n)))
        check(16 * MIB, "limit of 16 MiB", lambda n: {"run.cfg": f'model = "lif"; {STEPS}#'.ljust(n)})
        column = STEPS + 'set = { x = { file = "d.csv"; column = "c7"; }; };'
        table = "at most 100000 columns"
        check(100_000, table, lambda n: model(DECAY, column) | {"d.csv": f"{each('c#', n, ',')}\n{each('#', n, ',')}"})

    def test_models(self):
        check = self.check_limit
        check(10_000, "10000 letters", lambda n: model(f"state {'a' * n} = 1"), 10_001, 15 * MIB)
        check(200, "200 deep", lambda n: model(f"state x = 1; x' = {'sin(' * n}x{')' * n}"), 201, 100_000)
        check(1_999, "2000 operations", lambda n: model("state x = 1; x' = x" + " + t" * n), 2_001, 4_000_000)
        chain = "state x = 1; a0 = x; x' = a{}\n{}"
        check(999, "2000 operations", lambda n: model(chain.format(n, each("a@ = sin(a#)", n))), 1_000, 20_000)
        check(250, "250 arguments", lambda n: model(f"{DECAY}f({each('a#', n, ',')}) = a0"))

    def test_run_files(self):
        check = self.check_limit
        nested = 'equations = "state {} = 1"; duration = 1; set = {}2;{}'
        check(32, "32 deep", lambda n: {"run.cfg": nested.format(each("a", n, "."), "{ a = " * n, "};" * n)})
        check(10**13, "the limit is 1e+13", lambda n: model(DECAY, f"duration = {n}; dt = 1;"), 10**13 + 10**4)
        check(10**13, "rows", lambda n: model(DECAY, f"duration = {n - 1}; record = {{ every = 1; }};"), 10**13 + 10**4)
        plots = STEPS + "plots = ({});"
        check(
            50, "50 plots", lambda n: model(each("state x# = 1", 99), plots.format(each('{x="x#"; y="x@";}', n, ",")))
        )
        spectra = 'duration = 1000; dt = 1; spectrum = "x"; record = {{ elements = "all"; }}; count = {};'
        check(134_000, "the spectra would hold", lambda n: model(DECAY, spectra.format(n)), 135_000)

    def test_tissues_and_networks(self):
        check = self.check_limit
        grid = STEPS + "grid = {{ size = [{}, 1000]; spacing = 9; diffusion = {{ {} }}; }};"
        states = each("state x# = self.x; x#' = 0", 65)
        check(2_000_000, "limit of 2000000000", lambda n: model(states, grid.format(n, "x0 = 1;")))
        check(64, "64 states may diffuse", lambda n: model(states, grid.format(9, each("x# = 1;", n))))
        populations = STEPS + "populations = {{ {} }};"
        check(256, "1 to 256", lambda n: model(DECAY, populations.format(each("p# = { count = 2; };", n))))
        cells = "268435456 cells"
        check(268_000_000, cells, lambda n: model(DECAY, populations.format(f"a = {{ count = {n}; }};")), 269_000_000)

    def test_imported_files(self):
        check = self.check_limit
        check(245, "250 deep", lambda n: cellml_model("(minus " * n + "x" + ")" * n))
        check(100, "100 deep", cellml_imports)
        check(
            200,
            "200 resets",
            lambda n: cellml_model("x", "".join(cellml.reset("x", "t", i, "0", i) for i in map(str, range(n)))),
        )
        check(200, "200 letters", lambda n: model(f"{'a' * n}'=1", "", "ode"))
        check(200, "200 deep", lambda n: model(f"x'={'sin(' * n}x{')' * n}", "", "ode"))
        check(16, "16 deep", xpp_includes)

    def test_work_grows_no_faster_than_the_model(self):
        """A cost in the square of these counts would break the cap."""
        self.attempt(model(each("state x# = 1; x#' = 1; event e# when x# > 2 do x# = 0", 10_000), "duration = 1;"))
        self.attempt(model(each("state x# = 1; noise n#; x#' = n#", 60_000)))

    def test_the_largest_models(self):
        self.check_limit(100_000, "100000 states", lambda n: model(each("state x# = 1", n)))
        self.check_limit(15, "2000000 operations", doubling_calls, 100)

    def test_too_little_memory_is_an_error(self):
        self.attempt(model(each("state x# = 1", 100_000)), 2, "too large to read and plan", 200 * MIB)

    def test_a_model_too_large_for_registers_runs(self):
        """One of its elements fails, at the last state."""
        states = each("state x# = #; x#' = -x#", 200) + "\nstate y = 0; y' = log(1 - self.index)"
        for name, text in model(states, f"{STEPS} count = 2;").items():
            self.write(name, text)
        self.simrun("run.cfg", "--no-plot", status=1, says="state 'y' of element 1 is not finite at t = 0.5")
        traces = columns(self.folder / "results/run/traces.csv")
        self.assertEqual([float(traces[f"x{i}[0]"][-1]) for i in range(200)], [i / 4 for i in range(200)])

    @unittest.skipUnless(os.environ.get("SIMRUN_SLOW_TESTS"), "this takes a minute")
    def test_the_longest_lists(self):
        check = self.check_limit
        parameters = 'model = "lif"; duration = 1; parameters = {{ {} }};'
        check(20_000, "20000 names", lambda n: {"run.cfg": parameters.format(each("p# = 1;", n - 3))})
        projection = '{ from = "a"; to = "a"; where = "1"; on_spike = "ge += @"; }'
        check(4_096, "4096 projections", lambda n: {"run.cfg": f"{CELLS} projections = ({each(projection, n, ',')});"})
        reads_table = model("table f = 'd.csv'; state x = 1; x' = f(t)")
        check(16 * MIB, "16777216 rows", lambda n: reads_table | {"d.csv": each("#,1", n)})
        check(512 * MIB, "limit of 512 MiB", lambda n: reads_table | {"d.csv": "0,1\n1,2\n#".ljust(n)})
        spikes = 'duration = 2e7; dt = 1; populations = { a = { spikes = "d.csv"; }; };'
        check(16_000_000, "16777216 spikes", lambda n: {"run.cfg": spikes, "d.csv": each("@", n)}, 16 * MIB + 1)
