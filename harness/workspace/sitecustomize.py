"""Has Python import a slot's packages in place of an installed copy, or of one in development mode.

PYTHONPATH is not enough: a script's own folder comes before it, and so do the import hooks of some build back ends.
cubisect puts this file on PYTHONPATH, beside `modules`, which has three lines for each package: its name, the folder
that it was found in, and the slot's folder to take it from.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

HERE = os.path.dirname(os.path.abspath(__file__))
# An installer writes these, so a commit does not have them.
GENERATED = ("_version", "version", "__version__")


def is_moved(name: str, path: Sequence[str] | None, found: str) -> bool:
    if found in map(os.path.realpath, sys.path if path is None else path):
        return True
    if path is not None or name in sys.builtin_module_names:
        return False
    # Either an import hook found it, or it is part of a namespace package, and this import means another.
    other = PathFinder.find_spec(name)
    return other is None or other.origin is None


class SlotFinder:
    def __init__(self, lines: list[str]) -> None:
        self.moves = [lines[n : n + 3] for n in range(0, len(lines), 3)]

    def find_spec(self, name: str, path: Sequence[str] | None = None, _target: object = None) -> ModuleSpec | None:
        last = name.rpartition(".")[2]
        for package, found, own in self.moves:
            if last == package and is_moved(name, path, found):
                return PathFinder.find_spec(name, [own])
            # Beside it in a namespace package, the slot may have modules that the other copy lacks.
            if path is not None and os.path.basename(own) == os.path.basename(found) and is_moved(name, path, found):
                spec = PathFinder.find_spec(name, [own])
                if spec and (spec.origin or not os.path.isdir(os.path.join(found, last))):
                    return spec
            inside = [folder for folder in path or () if (folder + "/").startswith(f"{own}/{package}/")]
            if inside:
                installed = [found + folder[len(own) :] for folder in inside if last in GENERATED]
                return PathFinder.find_spec(name, inside + installed)
        return None


def start() -> None:
    with open(os.path.join(HERE, "modules"), encoding=sys.getfilesystemencoding(), errors="surrogateescape") as file:
        sys.meta_path.insert(0, SlotFinder(file.read().splitlines()))
    hidden = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != HERE])
    if hidden and hidden.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules["sitecustomize"])


start()
