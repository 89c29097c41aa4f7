"""Each folder includes only what docs/architecture.md allows."""

import re
import tempfile
import unittest
from pathlib import Path

from command import ROOT

# Beside its own files and engine/base, a folder may include those whose paths start so.
ENGINE = {
    "base": (),
    "graph": ("kernels/",),
    "model": ("graph/",),
    "import": ("graph/", "model/"),
    "config": ("graph/", "model/", "import/", "output/state_file.h"),
    "plan": ("graph/", "model/", "config/", "kernels/"),
    "codegen": ("graph/", "plan/"),
    "device": (),
    "output": (),
    "run": ("model/", "config/", "plan/", "codegen/", "device/", "output/", "kernels/"),
}
MAY_INCLUDE = {f"engine/{name}": ("base/", *others) for name, others in ENGINE.items()} | {
    "engine": ("base/", "model/", "config/", "plan/", "output/", "run/"),
    "kernels": (),
    "tools": ("simrun.h",),
    "tools/bench": ("base/", "run/"),
    "examples": ("simrun.h",),
}
# By the start of a header's name.
LIBRARY_OWNERS = {
    "CL/": "engine/device",
    "vkFFT": "engine/device",
    "libconfig": "engine/config",
    "libxml": "engine/import",
    "jansson": "engine/output",
    "hdf5": "engine/output",
    "H5": "engine/output",
    "Random123/": "engine/graph",
    "xxhash": "engine/base",
    "mpi": "tools",
}


def folder_of(path, root):
    return path.parent.relative_to(root).as_posix()


def is_allowed(root, path, operand):
    folder = folder_of(path, root)
    written = re.match(r'["<]([^">]+)', operand)
    if not written:
        return False
    name = written[1]
    # The compiler looks in these places, whichever the brackets.
    target = next(
        ((base / name).resolve() for base in (path.parent, root / "engine", root) if (base / name).is_file()), None
    )
    if not target:
        return all(owner == folder for start, owner in LIBRARY_OWNERS.items() if name.startswith(start))
    if path == root / "engine/simrun.h" or not target.is_relative_to(root):
        return False
    if folder_of(target, root) == folder:
        return True
    is_private = "Private to" in target.read_text().split("\n\n")[0]
    return not is_private and target.relative_to(root).as_posix().removeprefix("engine/").startswith(
        MAY_INCLUDE[folder]
    )


def breaches(root):
    for top in ("engine", "kernels", "tools", "examples"):
        for path in sorted((root / top).rglob("*")):
            if path.suffix not in (".c", ".h", ".cl"):
                continue
            if folder_of(path, root) not in MAY_INCLUDE:
                yield f"{path} is in no layer"
                continue
            for operand in re.findall(r"^\s*#\s*include\s*(.*)", path.read_text().replace("\\\n", ""), re.MULTILINE):
                if not is_allowed(root, path, operand):
                    yield f"{path} includes {operand}"


class Layers(unittest.TestCase):
    def test_includes_point_downwards(self):
        self.assertEqual(list(breaches(ROOT)), [])

    def count_breaches(self, name, line):
        files = dict.fromkeys(
            ("engine/simrun.h", "engine/base/a.h", "engine/run/a.h", "engine/graph/a.h", "tests/a.h"), ""
        )
        files |= {"engine/device/a.h": "// Private to device/.", name: line}
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch).resolve()
            for path, text in files.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_text(text)
            return len(list(breaches(root)))

    def test_every_spelling_of_a_breach_is_found(self):
        self.assertEqual(self.count_breaches("engine/model/b.c", '#include "graph/a.h"\n#include <math.h>'), 0)
        for name, line in (
            ("engine/model/b.c", '#include "run/a.h"'),
            ("engine/model/b.h", "  #  include<run/a.h>"),
            ("engine/model/b.c", '#include "base/../run/a.h"'),
            ("engine/model/b.c", '#include \\\n"../run/a.h"'),
            ("engine/model/b.c", '#include "engine/run/a.h"'),
            ("engine/model/b.c", "#include SOME_HEADER"),
            ("engine/model/b.c", '#include "CL/cl_ext.h"'),
            ("engine/model/deeper/b.c", ""),
            ("engine/run/b.c", '#include "simrun.h"'),
            ("engine/run/b.c", '#include "device/a.h"'),
            ("engine/run/b.c", '#include "tests/a.h"'),
            ("engine/b.c", '#include "graph/a.h"'),
            ("engine/b.c", "#include <H5Fpublic.h>"),
            ("engine/b.c", "#include <mpi.h>"),
            ("engine/simrun.h", '#include "base/a.h"'),
            ("tools/b.c", '#include "base/a.h"'),
            ("examples/b.c", "#include <run/a.h>"),
        ):
            self.assertEqual(self.count_breaches(name, line), 1, (name, line))
