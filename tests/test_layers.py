"""Imports go down the layers, with no circle but the estimators' one-line conveniences."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "bayesdr"
LAYERS = [
    *("_util", "samples", "glm", "responses", "preparation", "study", "data", "reduction", "genes"),
    *("estimators", "cohorts", "saving", "evaluation", "report", "validation", "cli"),
]
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The package's modules that this one imports, inside functions and for typing too."""
    tree, found = ast.parse(SOURCES[module].read_text("utf-8")), set()
    if module == "bayesdr.estimators.base":
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                kinds = [type(line) for line in node.body[1:]]
                is_convenience = kinds in ([ast.ImportFrom, ast.Return], [ast.ImportFrom, ast.Expr])
                node.body = [] if is_convenience else node.body
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            members = {f"{node.module}.{alias.name}" for alias in node.names}
            found |= {name if name in SOURCES else node.module for name in members}
    return found & SOURCES.keys() - {"bayesdr"}


def test_there_is_no_import_circle():
    order = list(graphlib.TopologicalSorter({m: imports(m) for m in SOURCES}).static_order())
    assert len(order) == len(SOURCES)


def test_imports_go_down_the_layers():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    inside = [module for module in SOURCES if module not in ("bayesdr", "bayesdr.__main__")]
    upward = [(m, other) for m in inside for other in imports(m) if layer(other) > layer(m)]
    assert upward == []
