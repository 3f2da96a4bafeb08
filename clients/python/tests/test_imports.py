import ast
import graphlib
from pathlib import Path

import pannier


def test_no_module_imports_itself_through_others():
    """An import that only a type checker sees counts too."""
    imports = {
        path.stem: {
            node.module
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level
        }
        for path in Path(pannier.__file__).parent.glob("*.py")
    }
    assert "_call" in imports["_client"]
    graphlib.TopologicalSorter(imports).prepare()
