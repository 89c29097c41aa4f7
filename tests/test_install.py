"""The installed tree and the .deb, as someone who has never seen the checkout uses them."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import BUILD, ROOT, CommandTest, contents

PROGRAM = """
#include <simrun.h>
#include <stdio.h>

int main(void)
{
    Simrun *simrun = simrun_new();
    SimrunStatus status = simrun_run(simrun, (SimrunInput){"decay.cfg"}, (SimrunOptions){.no_plot = true});
    fputs(simrun_messages(simrun), stderr);
    simrun_free(simrun);
    return status;
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(simrun 0.4 REQUIRED)
add_executable(program program.c)
target_link_libraries(program PRIVATE simrun::simrun)
"""


class UserTest(CommandTest):
    def check_first_plot(self, prefix):
        script = "mkdir empty; cd empty; simrun new hodgkin_huxley > first.cfg && simrun first.cfg"
        self.shell(script, prefix / "bin")
        self.assertEqual((self.folder / "empty/results/first/traces.png").read_bytes()[:4], b"\x89PNG")

    def check_program(self, script, **variables):
        self.write("program.c", PROGRAM)
        self.shell(script, **variables)
        self.assertTrue((self.out / "traces.csv").read_text().endswith(f"1,{(7 / 8) ** 8}\n"))


class MovedTree(UserTest):
    @classmethod
    def setUpClass(cls):
        scratch = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, scratch)
        cls.first_prefix = scratch / "first"
        subprocess.run(["cmake", "--install", BUILD, "--prefix", cls.first_prefix], check=True, capture_output=True)
        cls.prefix = cls.first_prefix.rename(scratch / "moved")
        (cls.library,) = cls.prefix.rglob("libsimrun.so")

    def test_the_command_draws_a_first_plot(self):
        self.check_first_plot(self.prefix)

    def test_no_file_names_the_checkout_or_the_prefix(self):
        self.assertEqual(self.shell(f"grep -rlIF -e '{self.first_prefix}' -e '{ROOT}/' '{self.prefix}' || true"), "")
        self.assertNotIn("PATH", self.shell(f"readelf -d '{self.library}' '{self.prefix}'/bin/*"))

    def test_the_library_exports_its_header_and_nothing_else(self):
        declared = re.findall(r"^\w.*\b(simrun_\w+)\(", (self.prefix / "include/simrun.h").read_text(), re.MULTILINE)
        self.assertCountEqual(self.shell(f"nm -Dj --defined-only '{self.library}'").split(), declared)

    def test_a_plain_run_loads_no_mpi(self):
        self.assertNotIn("libmpi", self.shell(f"ldd '{self.library}' '{self.prefix}/bin/simrun'"))

    def test_a_program_builds_through_pkg_config(self):
        script = "cc program.c $(pkg-config --cflags --libs simrun) && ./a.out"
        folder = self.library.parent
        self.check_program(script, PKG_CONFIG_PATH=folder / "pkgconfig", LD_LIBRARY_PATH=folder)

    def test_a_program_builds_through_cmake(self):
        self.write("CMakeLists.txt", PROJECT)
        self.check_program("cmake -B b && cmake --build b && b/program", CMAKE_PREFIX_PATH=self.prefix)

    def test_the_models_and_their_run_files_are_there(self):
        shared = self.prefix / "share/simrun"
        self.assertEqual(contents(shared / "models"), contents(ROOT / "models"))
        self.simrun("check", shared / "configs/izhikevich.cfg", f"model={shared}/models/izhikevich.model")

    def test_the_man_page_has_every_command_and_option(self):
        page = (self.prefix / "share/man/man1/simrun.1").read_text().replace("\\-", "-")
        terms = " ".join(re.findall(r"^\.TP\n(.*)", page, re.MULTILINE))
        self.assertIn(self.simrun("--version").strip(), page)
        for word in self.complete("simrun -") | self.complete("simrun ") - self.complete("simrun check "):
            self.assertRegex(terms, rf"[ \"]{word}\b")

    def test_the_man_pages_examples_run(self):
        page = (self.prefix / "share/man/man1/simrun.1").read_text().replace("\\(aq", "'")
        script = "".join(re.findall(r"^\.EX\n(.*?)^\.EE", page, re.MULTILINE | re.DOTALL))
        self.assertIn("measure.level.png", self.shell(script, self.prefix / "bin"))

    def complete(self, line):
        words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
        quoted = " ".join(f"'{word}'" for word in words)
        script = f"""
            set +e; source '{self.prefix}/share/bash-completion/completions/simrun'
            COMP_WORDS=({quoted}); COMP_CWORD={len(words) - 1}
            _simrun simrun '{words[-1]}' '{words[-2]}'; printf '%s\\n' "${{COMPREPLY[@]}}"
        """
        return set(self.shell(script, self.prefix / "bin").splitlines()) - {""}

    def test_completion(self):
        self.write("deep water.ode", "")
        self.write("details.txt", "")
        for line, wanted in {
            "simrun de": {"devices", "decay.cfg", "deep water.ode"},
            "simrun --out x verify de": {"decay.cfg", "deep water.ode"},
            "simrun new ho": {"hodgkin_huxley"},
            "simrun decay.cfg --no": {"--no-plot"},
            "simrun check decay.cfg dt=1 dur": {"duration="},
            "simrun decay.cfg method=r": {"rk4", "rush-larsen"},
            "simrun decay.cfg format=": {"csv", "hdf5"},
            "simrun models ": set(),
        }.items():
            self.assertEqual(self.complete(line), wanted, line)
        for key in ("method", "precision", "format", "device"):
            for choice in self.complete(f"simrun decay.cfg {key}="):
                self.simrun("check", "decay.cfg", f"{key}={choice}")


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "this is not Debian or Ubuntu")
class Debian(UserTest):
    def test_the_package_names_what_it_needs_and_draws_a_first_plot(self):
        self.shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B . && dpkg-deb -x simrun_*.deb root")
        depends = self.shell("dpkg-deb -f simrun_*.deb Depends")
        for needed in ("libconfig", "libhdf5", "libjansson", "libxml2", "libgomp", "libopencl", "pocl", "gnuplot"):
            self.assertIn(needed, depends)
        self.assertNotIn("mpi", depends)
        packaged_mpi = (self.folder / "root/usr/bin/simrun-mpi").exists()
        self.assertEqual(packaged_mpi, (BUILD / "simrun-mpi").exists())
        self.assertEqual(packaged_mpi, "libopenmpi" in self.shell("dpkg-deb -f simrun_*.deb Recommends"))
        self.shell("apt-get install --simulate --no-install-recommends ./simrun_*.deb")
        self.check_first_plot(self.folder / "root/usr")


class Checkout(UserTest):
    def test_a_program_links_the_static_library(self):
        libraries = "-lsimrun -lxml2 -lconfig -ljansson -lhdf5_serial -lOpenCL -fopenmp -lm"
        self.check_program(f"cc program.c -I'{ROOT}/engine' -L'{BUILD}' {libraries} && ./a.out")
