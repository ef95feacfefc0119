"""Finds the user's own source files that a worker can load, and keeps them as they first were."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType

INSTALLED = {"site-packages", "dist-packages", "node_modules"}
STANDARD_LIBRARY = Path(os.__file__).resolve().parent
# Code that uses one of these can load modules that no import statement names.
DYNAMIC_IMPORTS = {"__import__", "import_module", "spec_from_file_location", "run_module"}


def is_own(path: Path) -> bool:
    return INSTALLED.isdisjoint(path.parts) and not path.is_relative_to(STANDARD_LIBRARY)


class Sources:
    """From the time that this is made, it serves every import of a user's own file."""

    def __init__(self) -> None:
        self._texts: dict[Path, bytes] = {}
        self._is_complete = False
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = Path(loader.path).resolve()
            if not is_own(path) or name.partition(".")[0] == "asof":
                return usual(loader, name)
            return compile(self._text(path), loader.path, "exec", dont_inherit=True)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]

    def complete(self) -> dict[str, list[str]]:
        """Adds what the loaded code could still import. No other file of the user's is served."""
        unread, roots = list(self._texts), {Path.cwd(), *(Path(at).resolve() for at in sys.path)}
        is_dynamic = False
        while unread:
            path = unread.pop()
            nodes = parsed(self._texts[path])
            is_dynamic |= not DYNAMIC_IMPORTS.isdisjoint(map(name_of, nodes))
            found = {file for node in nodes for file in imported_by(node, path)}
            for file in filter(is_own, found - self._texts.keys()):
                self._text(file)
                unread.append(file)
        named = set(self._texts)
        for root in filter(is_own, roots) if is_dynamic else ():
            for file in python_files(root):
                self._text(file)
        self._is_complete = True
        others = self._texts.keys() - named
        return {"files": sorted(map(str, named)), "other_files": sorted(map(str, others))}

    def _text(self, path: Path) -> bytes:
        if path not in self._texts:
            if self._is_complete:
                raise ImportError(
                    f"{path} could not be found when the code was loaded, so no digest covers it: "
                    "put its folder on sys.path at the top of the file"
                )
            self._texts[path] = path.read_bytes()
        return self._texts[path]


def parsed(text: bytes) -> list[ast.AST]:
    """A file that does not parse imports nothing. Importing it will say why."""
    try:
        return list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return []


def name_of(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def imported_by(node: ast.AST, importer: Path) -> Iterator[Path]:
    """The files that an import statement would run. Nothing is imported to find them."""
    if isinstance(node, ast.Import):
        names, level = [alias.name.split(".") for alias in node.names], 0
    elif isinstance(node, ast.ImportFrom):
        package, level = node.module.split(".") if node.module else [], node.level
        names = [[*package, alias.name] for alias in node.names]
    else:
        return
    for parts in names:
        if level:
            yield from along(importer.parents[level - 1 : level], parts)
        elif parts[0] != "asof":
            try:
                spec = find_spec(parts[0])
            except (ImportError, ValueError):
                continue
            if spec is None:
                continue
            if spec.origin and spec.origin.endswith(".py") and Path(spec.origin).is_file():
                yield Path(spec.origin).resolve()
            yield from along(map(Path, spec.submodule_search_locations or []), parts[1:])


def along(packages: Iterable[Path], parts: list[str]) -> Iterator[Path]:
    for place in packages:
        for part in parts:
            place /= part
            files = (place / "__init__.py", place.with_name(f"{part}.py"))
            yield from (file.resolve() for file in files if file.is_file())


def python_files(root: Path) -> Iterator[Path]:
    """Only folders with a module's name can be imported from, and a virtual environment is none."""
    for folder, folders, files in os.walk(root):
        folders[:] = [] if "pyvenv.cfg" in files else filter(str.isidentifier, folders)
        paths = (Path(folder, name).resolve() for name in files if name.endswith(".py"))
        yield from (path for path in paths if is_own(path) and path.is_file())
