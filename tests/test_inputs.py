"""Files of numbers: tables, values for each element, and sweep points."""

import shutil

from command import CommandTest, columns

TABLE = """equations = "table f = 'data/f.csv'; state x = f(1); y = f(t)";
duration = 4; dt = 0.5; record = { variables = "x,y"; };
"""
SAVED_TABLES = {
    "plain": "x,y\n0.5,1\n1.5,-2\n3,1e3\n",
    "no header or last line end": "0.5,1\n1.5,-2\n3,1000",
    "a German spreadsheet": "\ufeffRampe 2024;;\r\n;;\r\nZeit;Strom;\r\n0,5;1;\r\n;;\r\n1,5;-2;\r\n3;1,0E+03;\r\n",
    "a title with a number, and units": "Run,7,of,9\n\ntime,current\n(ms),(pA)\n0.5,1\n1.5,−2\n3,1000\n",
    "quoted": '"x","y"\n"0,5","1"\n"1,5","-2"\n"3","1000"\n',
    "tabs": "sep=\t\nx value\ty value\n0.5\t1\n1.5\t-2\n3\t+1000\n\n",
    "blanks and comments": "# from numpy\n  0.5   1\n# more\n  1.5  -2\n  3 1000 \n",
    "blanks and decimal commas": "0,5 1,0\n1,5 -2,0\n3,0 1000,0\n",
    "blanks after commas": "x, y\n0.5, 1\n1.5, -2\n3, 1000\n",
    "row numbers": ",x,y\n0,0.5,1\n1,1.5,-2\n2,3,1000\n",
    "a gap and notes": 'x,,y,note\n0.5,,1,start\n1.5,,-2,\n3,,1000,"the end, at last"\n',
    "a margin": ",x,y\n,0.5,1\n,1.5,-2\n,3,1000\n",
}
BAD_TABLES = {
    "x,y\n0,1\n2,1\n\n1,1\n": "f.csv:5:1: error: the table is not sorted",
    "x,y\n0,1\n0,2\n": "f.csv:3:1: error: the table is not sorted",
    "x,y\n0,abc\n1,1\n": "f.csv:2:3: error: expected a number",
    "x,y\n0,1\n1\n2,1\n": "f.csv:3:2: error: expected a number",
    "x,y\n0,1\nlost,row\n2,1\n": "f.csv:3:1: error: expected a number",
    "x,y\n0,1\n1,nan\n": "f.csv:3:3: error: expected a number",
    "x,y\n0,1\n1,2,3\n2,1\n": "f.csv:3:1: error: this row has 3 cells",
    "x,y\n0,1\n1,2\n2,1,5\n": "f.csv:4:1: error: this row has 3 cells",
    "x,y,z\n0,1,2\n": "a table has two columns",
    'x,y\n0,"1,250"\n': "could group thousands",
    "x;y\n0;1.5\n1;2,5\n": "f.csv:3:3: error: this comma",
    "x,y\n": "holds no numbers",
    "": "holds no numbers",
}
CELLS = """
equations = "param g = 0; param Cm = 1; state x = g/Cm"; duration = 1; dt = 1;
record = false; measure = { x = "final(x)"; };
"""


class Inputs(CommandTest):
    def test_a_table_reads_the_same_however_it_was_saved(self):
        self.write("run.cfg", TABLE)
        for form, text in SAVED_TABLES.items():
            with self.subTest(form):
                self.write("data/f.csv", text)
                self.simrun("run.cfg", "--out", "out", "--no-plot")
                traces = columns(self.folder / "out/traces.csv")
                self.assertEqual([float(y) for y in traces["y[0]"]], [1, 1, -0.5, -2, 332, 666, 1000, 1000, 1000])
                self.assertEqual(traces["x[0]"][0], "-0.5")

    def test_a_bad_table_is_refused_at_its_line(self):
        self.write("run.cfg", TABLE)
        self.simrun("check", "run.cfg", status=2, says="run.cfg:1:25: error: cannot read 'data/f.csv'")
        for text, says in BAD_TABLES.items():
            with self.subTest(text):
                self.write("data/f.csv", text)
                self.simrun("check", "run.cfg", status=2, says=says)

    def test_error_control_stops_at_uneven_knots(self):
        self.write("data/f.csv", "".join(f"{x * x / 100},{int(x == 70)}\n" for x in range(1000)))
        self.write("run.cfg", """equations = "table f = 'data/f.csv'; state x = 0; x' = f(t/2)"; duration = 1e4;""")
        self.simrun("run.cfg", "--out", "out", "--no-plot")
        self.assertAlmostEqual(float(columns(self.folder / "out/traces.csv")["x[0]"][-1]), 2.8, delta=1e-9)

    def measured(self, *words):
        self.simrun(*words, "--out", "out", "--no-plot")
        return columns(self.folder / "out/measures.csv")

    def test_each_element_takes_its_row(self):
        self.write("run.cfg", CELLS + 'count = 2; trials = 2; set = { g = { file = "cells.csv"; column = "gK"; }; };')
        for text in (
            "name,gK\nfirst cell,1.5\nsecond,3\n",
            "Cells\nNAME;GK;gNa\n-;nS;nS\na;1,5;\n\nb;3;7\n",
            "gK\n1,5\n3\n",
        ):
            with self.subTest(text):
                self.write("cells.csv", text)
                self.assertEqual(self.measured("run.cfg")["x"], ["1.5", "3", "1.5", "3"])
        self.simrun("check", "run.cfg", "count=3", status=2, says="cells.csv:3:1: error: 'g' has 2 values")
        self.simrun("check", "run.cfg", "set.g.column=gk2", status=2, says="did you mean 'gK'")

    def test_a_sweep_file_gives_a_copy_a_row(self):
        self.write("run.cfg", CELLS + 'sweep = "points.csv";')
        self.write("points.csv", "My points\nG;cm;label\nnS;pF;-\n1;2;a\n3;4;b\n5;0,5;c\n")
        self.assertEqual(
            self.measured("run.cfg"),
            {"element": ["0", "1", "2"], "g": ["1", "3", "5"], "Cm": ["2", "4", "0.5"], "x": ["0.5", "0.75", "10"]},
        )
        self.write("points.csv", "g,Cn\n1,2\n")
        self.simrun("check", "run.cfg", status=2, says="points.csv:1:3: error: the model has no 'Cn'")
        self.write("points.csv", "1,2\n")
        self.simrun("check", "run.cfg", status=2, says="needs a header")

    def test_the_results_repeat_the_run_without_its_inputs(self):
        self.write("in/m/cell.model", 'table f = "../traces.csv"; param a = 0; param b = 0; state x = f(a) + g(b)')
        self.write("in/traces.csv", "0,0\n10,20\n")
        self.write("in/m/traces.csv", "0,0\n10,3000\n")
        self.write("in/a b.csv", "a\n1\n2\n")
        self.write("in/b.txt", "5\n")
        self.write(
            "in/run.cfg",
            """model = "m/cell.model"; equations = "table g = 'm/traces.csv'"; duration = 1; dt = 1;
            sweep = "a b.csv"; set = { b = { file = "b.txt"; }; }; measure = { x = "final(x)"; };""",
        )
        self.simrun("in/run.cfg", "--out", "first", "--no-plot")
        shutil.rmtree(self.folder / "in")
        self.assertEqual(self.measured("first/run.cfg")["x"], ["1502", "1504"])
        self.assertEqual(self.measured("out/run.cfg")["x"], ["1502", "1504"])
