"""Rules that the source keeps."""

import ast
import configparser
import graphlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mcdiag as mc

ROOT = Path(__file__).parent.parent
SHARED = {"errors", "arguments", "wording", "limits", "progress", "locking", "slips"}
# Each may import those before it.
LAYERS = ["core", "formula", "data", "design", "adapters", "report", "diagnostics", "fitting", "estimators"]
LAYERS += ["remedies", "advice", "results", "models", "api"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    for position, layer in enumerate(LAYERS):
        allowed = {layer} if layer == "report" else set(LAYERS[: position + 1])
        for path in (ROOT / "mcdiag" / layer).rglob("*.py"):
            for name in imports(path):
                assert name[0] != "mcdiag" or name == ["mcdiag"] or name[1] in allowed | SHARED, (
                    f"{path.name} imports {name}"
                )
                assert name[0] != "pandas" or layer != "core", f"{path.name} imports pandas"
                assert name[0] != "patsy" or len(name) < 3 or path.stem == "patsy_internals", (
                    f"{path.name} imports {name}"
                )


def test_no_files_import_each_other_in_a_circle():
    """Imports for type checking, and those inside functions, count too."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("mcdiag/**/*.py")}
    needs = {
        module: {".".join(part) for name in imports(path) for part in (name, name[:-1])} & paths.keys()
        for module, path in paths.items()
    }
    assert set(graphlib.TopologicalSorter(needs).static_order()) == paths.keys()


def test_each_folder_and_file_can_be_taken_in():
    for folder in (path.parent for path in ROOT.glob("mcdiag/**/__init__.py")):
        files = list(folder.glob("*.py"))
        assert len(files) <= 17, folder.name
        assert max(len(path.read_text(encoding="utf-8").splitlines()) for path in files) <= 450, folder.name


def test_no_class_reads_anothers_private_attributes():
    of_other_libraries = {"_current_frames", "_getframe", "_replace", "_asdict", "_meta"}
    for path in (ROOT / "mcdiag").rglob("*.py"):
        for scope in ast.parse(path.read_text(encoding="utf-8")).body:
            attributes = [node for node in ast.walk(scope) if isinstance(node, ast.Attribute)]
            own = {node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls", "super()")}
            private = {node.attr for node in attributes if re.fullmatch(r"_[a-z]\w*", node.attr)}
            assert private <= own | of_other_libraries, f"{path.name}, line {scope.lineno}"


def test_every_package_says_what_belongs_in_it():
    assert all(ast.get_docstring(ast.parse(path.read_text())) for path in ROOT.glob("mcdiag/**/__init__.py"))


@pytest.mark.parametrize(
    ("call", "unneeded"),
    [
        ("mc.vif(hald)", {"statsmodels", "scipy.optimize", "scipy.stats", "matplotlib", "sklearn", "dask", "tqdm"}),
        ("mc.ols('y ~ .', hald).fit()", {"matplotlib", "sklearn", "dask", "tqdm"}),
    ],
)
def test_a_call_loads_only_what_it_needs(call, unneeded):
    code = f"import sys, mcdiag as mc; hald = mc.datasets.load('hald'); str({call}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "mcdiag" in loaded and not unneeded.intersection(loaded)


def test_every_public_name_has_an_example():
    for module in (mc, mc.datasets):
        for name in set(module.__all__) - {"datasets"}:
            public = getattr(module, name)
            assert ">>>" in public.__doc__, name
            for member, value in vars(public).items() if inspect.isclass(public) else ():
                assert member.startswith("_") or not callable(value) or value.__doc__, f"{name}.{member}"


def test_every_subpackage_is_shipped():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("mcdiag/**/__init__.py")}
    assert found | {"mcdiag._data"} == set(setup["options"]["packages"].split())


def test_the_notice_has_each_data_sets_origin_and_terms():
    notice = " ".join((ROOT / "DATA_NOTICE").read_text(encoding="utf-8").split())
    for path in (ROOT / "datasets").glob("*.csv"):
        card = mc.datasets.describe(path.stem)
        assert f"{path.name}: {card.title} {card.origin} {card.licence}" in notice


def test_no_remedy_or_advice_asks_what_kind_of_fit_it_has():
    """They ask what it has or can do, so that they serve a new family or estimator as they stand."""
    kinds = re.compile(
        r"\.is_(linear|plain|restricted)\b|formula\.(family|is_binomial)|fitting\.glm|\.label [=!]="
        r"|(isinstance|hasattr|type)\([\w.]*\b(fit|family|estimator|solved)\b"
    )
    for path in (*ROOT.glob("mcdiag/remedies/**/*.py"), *ROOT.glob("mcdiag/advice/**/*.py")):
        assert not kinds.search(path.read_text(encoding="utf-8")), path.name
