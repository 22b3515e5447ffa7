"""What the linker cannot see of the layout: headers that are only included, and the names of types."""

import collections
import re

from support import ROOT

SOURCES = [
    path.relative_to(ROOT) for top in ("harness", "db", "flags", "probes") for path in (ROOT / top).rglob("*.[ch]pp")
]


def rows_from_the_top():
    table = re.search(r"set\(rows(.*?)\)", (ROOT / "cmake/Layers.cmake").read_text(), re.DOTALL)[1]
    rows = ["cli", *re.findall(r'"(.*)"', table)]
    return {folder: number for number, row in enumerate(rows) for folder in row.split()}


def folder_of(path):
    top, second = str(path).split("/")[:2]
    return {"harness": second, "probes": "profile"}.get(top, top)


def test_no_file_includes_one_from_a_row_above_its_own():
    rows = rows_from_the_top()
    includes = [
        (source, included)
        for source in SOURCES
        for included in re.findall(r'#include "((?:harness|db|flags|probes)/.*)"', (ROOT / source).read_text())
    ]
    assert len(includes) > len(SOURCES)
    assert [pair for pair in includes if rows[folder_of(pair[1])] < rows[folder_of(pair[0])]] == []


def test_no_type_name_is_defined_in_two_files():
    files = collections.defaultdict(set)
    for source in SOURCES:
        definition = (
            r"^\s*(?:struct|class|enum class|enum|union) (?:\w+::)*(\w+)(?: final)?(?: :[^;{]*)? \{|^using (\w+) ="
        )
        for match in re.finditer(definition, (ROOT / source).read_text(), re.MULTILINE):
            files[match[1] or match[2]].add(str(source))
    assert "Finding" in files
    assert {name: places for name, places in files.items() if len(places) > 1} == {}
