"""Shared by the tests that each side runs its own commit's code."""

import subprocess

from building import shell_recipe
from support import cost_benchmark

MAIN = '#include <stdio.h>\nint cost(void);\nint main(void) { printf("cost %d\\n", cost()); }\n'
FROM_HEADER = '#include <stdio.h>\n#include <dep.h>\nint main(void) { printf("cost %d\\n", COST); }\n'
ARCHIVE = 'cc -c cost.c -o "$0/cost.o" && ar rcs "$0/libcost.a" "$0/cost.o" && cc main.c -o "$0/main" '
PROGRAM = [cost_benchmark(command=["{build}/main"])]


def compared(cubisect, base, head, status=1, **options):
    (cost,) = cubisect.json("compare", base, head, "--metric", "output/cost", status=status, **options)["metrics"]
    return cost["base"], cost["head"]


def library_recipe(linker_options):
    build = 'cc -shared -fPIC cost.c -o "$0/libcost.so" && cc main.c -o "$0/main" -L"$0" -lcost -Wl,'
    return shell_recipe(build + linker_options, benchmarks=PROGRAM)


def install_library(path, code="int cost(void) { return 7; }"):
    compile_it = ["cc", "-fPIC", "-xc", "-", "-o"]
    if path.suffix == ".a":
        subprocess.run([*compile_it, path.with_suffix(".o"), "-c"], input=code.encode(), check=True)
        subprocess.run(["ar", "rcs", path, path.with_suffix(".o")], check=True)
    else:
        subprocess.run([*compile_it, path, "-shared", f"-Wl,-soname,{path.name}"], input=code.encode(), check=True)


def commits_of(repo, files):
    """Two commits, in which `@` is 100 and 200."""
    return [repo.commit({name: text.replace("@", cost) for name, text in files.items()}) for cost in ("100", "200")]


def shell_run(script):
    return [cost_benchmark(command=["sh", "-c", script, "{build}"])]
