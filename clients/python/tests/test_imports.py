import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import pannier


def check_imports(sources):
    """Raises CycleError if a module imports itself through others, if only for a type checker."""
    graph = {module: set(imported(source, sources)) for module, source in sources.items()}
    graphlib.TopologicalSorter(graph).prepare()
    return graph


def imported(source, modules):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = importlib.util.resolve_name("." * node.level + (node.module or ""), "pannier")
            for alias in node.names:
                module = f"{parent}.{alias.name}"
                yield module if module in modules else parent


SOURCES = {
    f"pannier.{path.stem}".removesuffix(".__init__"): path.read_text()
    for path in Path(pannier.__file__).parent.glob("*.py")
}


def test_no_module_imports_itself_through_others():
    assert "pannier._call" in check_imports(SOURCES)["pannier._client"]


@pytest.mark.parametrize(
    "line",
    [
        "from ._client import Client",
        "from . import _client",
        "from . import Client",
        "from pannier import Client",
        "import pannier._client",
        "if TYPE_CHECKING: import pannier",
        "def later(): from ._client import Client",
    ],
)
def test_a_cycle_would_be_found(line):
    with pytest.raises(graphlib.CycleError):
        check_imports(SOURCES | {"pannier._call": SOURCES["pannier._call"] + line})
