"""Each side imports its own commit's Python package, and has its own JIT caches."""

import compileall
import shutil
import subprocess
import sys

import pytest
from building import shell_recipe
from own_code import commits_of, compared, shell_run
from support import cost_benchmark, cost_recipe

FIRST_FINDER = """import sys, importlib.machinery as m
class Finder:
    def find_spec(name, path=None, target=None):
        return m.PathFinder.find_spec(name, path or [%r]) if name.split(".")[0] == "pkg" else None
sys.meta_path.insert(0, Finder)
"""


@pytest.mark.parametrize("way", ["path", "finder", "copy", "script"])
def test_each_side_imports_its_own_package(repo, cubisect, tmp_path, way):
    files = {"src/pkg/__init__.py": "from . import _version, core\n", ".gitignore": "_version.py\n__pycache__\n"}
    base, head = (repo.commit(files | {"src/pkg/core.py": f"COST = {cost}\n"}) for cost in (100, 400))
    repo.write({"src/pkg/_version.py": "", "src/bench.py": "import pkg; print('cost', pkg.core.COST)"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    site = next(tmp_path.glob("venv/lib/python3*/site-packages"))
    (site / "torch-2.11.0.dist-info").mkdir()
    if way == "path":
        (site / "pkg.pth").write_text(f"{repo.path}/src\n")
    elif way == "finder":
        repo.write({site / "pkg.pth": "import finder\n", site / "finder.py": FIRST_FINDER % f"{repo.path}/src"})
    elif way == "copy":
        shutil.copytree(repo.path / "src/pkg", site / "pkg")
    words = ["{recipe_dir}/src/bench.py"] if way == "script" else ["-c", (repo.path / "src/bench.py").read_text()]
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=[f"{tmp_path}/venv/bin/python", *words])]))
    assert compared(cubisect, base, head) == (100, 400)
    environment = dict(cubisect.sql("SELECT name, value FROM environments"))
    assert (environment["python"], environment["torch"]) == (sys.version.split()[0], "2.11.0")


def test_a_namespace_package_too_when_it_is_run_in_the_checkout(repo, cubisect):
    files = {"ns/bench.py": "import ns.random, random; print('cost', ns.random.COST * random.randint(1, 1))"}
    base, head = (repo.commit(files | {"ns/random.py": f"COST = {cost}"}) for cost in (100, 400))
    run = cost_benchmark(command=[sys.executable, "-B", "-m", "ns.bench", "ns"], cwd="{recipe_dir}")
    repo.recipe(cost_recipe(build=[], benchmarks=[run]))
    assert compared(cubisect, base, head) == (100, 400)


@pytest.mark.parametrize("module", ["ns/core.py", "ns/inner/core.py", "ns/core/__init__.py"])
def test_an_installed_namespace_package_yields_only_its_own_part(repo, cubisect, tmp_path, module):
    base = repo.commit({f"src/{module}": "COST = 100", "src/utils.py": "FACTOR = 0"})
    folder = "ns.inner" if "inner" in module else "ns"
    head = repo.commit(
        {f"src/{module}": f"from {folder}.new import COST", f"src/{folder.replace('.', '/')}/new.py": "COST = 400"}
    )
    site = tmp_path / "site-packages"
    repo.write({site / module: "COST = 7", site / "ns/utils.py": "FACTOR = 1"})
    code = f"import ns.utils, {folder}.core as core; print('cost', core.COST * ns.utils.FACTOR)"
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=[sys.executable, "-c", code])]))
    assert compared(cubisect, base, head, env={"PYTHONPATH": site}) == (100, 400)


def test_jit_caches_are_the_slots_own_and_last(repo, cubisect, tmp_path):
    base, head = (repo.commit({"cost": cost}) for cost in (100, 200))
    jit = f"""d=$TRITON_CACHE_DIR; mkdir -p "$d"
        [ -e "$d/k" ] || tee "$d/k" <cost >>"{tmp_path}/jit"; echo cost $(cat "$d/k")"""
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=["sh", "-c", jit])]))
    for _ in range(2):
        assert compared(cubisect, base, head, env={"TRITON_CACHE_DIR": tmp_path / "shared"}) == (100, 200)
    assert (tmp_path / "jit").read_text() == "100200"


@pytest.mark.parametrize(("root", "importer"), [("src", "build"), ("bindings/py", "run")])
def test_an_installed_package_that_cannot_be_made_to_yield_is_refused(repo, cubisect, tmp_path, root, importer):
    commits = commits_of(repo, {f"{root}/pkg/__init__.py": "COST = @"})
    site = tmp_path / "site-packages"
    repo.write({site / "pkg/__init__.py": "COST = 7"})
    compileall.compile_dir(site, quiet=1)

    def use(prefix):
        step = f'{prefix} "{sys.executable}" -c "import pkg; print(\'cost\', pkg.COST)"'
        build, run = (f'{step} > "$0/text"', 'cat "$0/text"') if importer == "build" else ("true", step)
        repo.recipe(shell_recipe(build, benchmarks=shell_run(run)))

    use("")
    assert f"used {site}/pkg/__init__.py" in cubisect("compare", *commits, status=2, env={"PYTHONPATH": site}).stderr
    use(f'PYTHONPATH="{root}:$PYTHONPATH"')
    assert compared(cubisect, *commits, env={"PYTHONPATH": site}) == (100, 200)
