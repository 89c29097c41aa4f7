"""The manual's examples run, each page's in order and in one folder, and its links lead somewhere.

A listing whose first line is a comment such as `# cell.model` is saved under that name, for commands to use. Any other
run file or model is saved as run.cfg or run.model, and run. Of the commands, simrun's are run, and
tests/manual holds the files that they take as given. In a `console` listing the output must hold the lines shown.
"""

import re
import shutil

from command import BUILD, ROOT, CommandTest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = r"(?:mpirun -n \d+ )?simrun" if (BUILD / "simrun-mpi").exists() else "simrun"
# All ranks are on this machine, however few its cores, and need no network.
ANY_RANKS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
}


def listings(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def bare(text):
    return re.sub(r"#.*|\s", "", text)


class Manual(CommandTest):
    # tests/test_examples.py runs these, the large ones at a smaller size.
    CONFIGS = frozenset(bare(path.read_text()) for path in ROOT.glob("configs/*.cfg"))

    def follow(self, kind, text):
        named = re.match(r"# (\w+\.\w+)\n", text)
        if named:
            self.write(named[1], text)
        elif kind in ("cfg", "model") and bare(text) not in self.CONFIGS:
            times = ("duration=50",) if kind == "model" else ()
            self.simrun(self.write(f"run.{kind}", text), *times, "--no-plot")
        elif kind == "sh":
            self.shell("\n".join(re.findall(rf"^{COMMAND} .*", text, re.MULTILINE)), **ANY_RANKS)
        elif kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                self.assertIn(f"\n{shown}", "\n" + self.shell(command, status=2 if "error:" in shown else 0))

    def test_examples_run(self):
        for page in PAGES:
            self.setUp()
            shutil.copytree(ROOT / "configs", self.folder / "configs")
            shutil.copytree(ROOT / "tests/manual", self.folder, dirs_exist_ok=True)
            for kind, text in listings(page):
                with self.subTest(page=page.name, listing=text):
                    self.follow(kind, text)
            if page.stem in ("README", "tutorial"):
                for result in re.findall(r"`(results/\S+)`", prose(page)):
                    self.assertTrue((self.folder / result).is_file(), result)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", prose(page))):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.is_file())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        for page in PAGES[1:]:
            self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())

    def test_the_references_have_every_setting_and_model(self):
        settings = re.findall(r"^  (\w+) ", self.simrun("--help").split("\nsettings")[1], re.MULTILINE)
        models = [line.split()[0] for line in self.simrun("models").splitlines()]
        for page, names in (("run-files", settings), ("models", models)):
            rows = " ".join(re.findall(r"^\| (.*?) \|", (ROOT / f"docs/{page}.md").read_text(), re.MULTILINE))
            self.assertEqual([name for name in names if f"`{name}`" not in rows], [])
