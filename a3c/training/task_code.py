"""A digest of the user's code that an environment is made of, read without running any."""

import ast
import hashlib
import importlib.util
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import gymnasium as gym

from a3c import user_code
from a3c.settings.environment import EnvironmentSettings

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_WORD = re.compile(r"\w+")
_REMARK = re.compile(r"print|(logging|logger|log)\.(debug|info|warning|error)")


def code_digest(environment: EnvironmentSettings, more: Iterable[str] = ()) -> str | None:
    """Of the statements that the environment and its wrappers can reach by name, in any of the
    user's files. Comments, layout, paths and code that it does not use leave this as it is.

    `more` names other code that is to count. None if there is no such file.
    """
    references, arguments = [*environment.code, *more], []
    if spec := gym.registry.get(environment.target.rpartition(":")[2]):
        made_by = [spec.entry_point, *(one.entry_point for one in spec.additional_wrappers)]
        references += [one if isinstance(one, str) else user_code.name_of(one) for one in made_by]
        arguments = [spec.max_episode_steps, spec.kwargs]
    # An argument may choose a function by its name.
    reach = _Reach(_WORD.findall(json.dumps([environment.env, environment.wrappers])))
    for reference in references:
        reach.enter(reference)
    if not (statements := reach.statements()):
        return None
    text = json.dumps([statements, arguments], default=lambda one: type(one).__name__)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class _Reach:
    """Names are matched as plain words across files, which may take in too much but is simple."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        self._files: dict[Path, list[ast.stmt]] = {}
        self._reached: dict[ast.stmt, str] = {}
        # The top-level statements not yet reached, each with the names that it defines.
        self._waiting: dict[ast.stmt, tuple[Path, set[str] | None]] = {}

    def enter(self, reference: str, beside: Path | None = None) -> None:
        source, _, name = reference.rpartition(":")
        self._words.update(_WORD.findall(name))
        files = [Path(source)] if source.endswith(".py") else _files_of(source, beside)
        for file in files:
            self._read(file, unnamed=name.partition(".")[0] if "<" in name else "")

    def statements(self) -> list[str]:
        while due := [
            statement
            for statement, (_, names) in self._waiting.items()
            if names is None or names & self._words
        ]:
            for statement in due:
                self._take(statement, self._waiting.pop(statement)[0])
        # By file, in an order that depends on neither their paths nor the order of imports.
        found = (
            "\n".join(self._reached[one] for one in body if one in self._reached)
            for body in self._files.values()
        )
        return sorted(filter(None, found))

    def _read(self, file: Path, unnamed: str = "") -> None:
        if file in self._files:
            return
        try:
            tree = _WithoutRemarks().visit(ast.parse(file.read_bytes()))
        except OSError, SyntaxError, ValueError:
            return
        body = self._files[file] = [part for one in tree.body for part in _split(one)]
        if unnamed:
            body += map(ast.Expr, _makers_of(unnamed, tree))
        self._waiting |= {statement: (file, _defined_by(statement)) for statement in body}
        for statement in body:
            # Even under a name that nothing uses, a module may register an environment.
            if isinstance(statement, _IMPORTS):
                self._follow(statement, file)

    def _take(self, statement: ast.stmt, file: Path) -> None:
        text = self._reached[statement] = ast.unparse(statement)
        self._words.update(_WORD.findall(text))
        for node in ast.walk(statement):
            if isinstance(node, _IMPORTS):
                self._follow(node, file)
            elif isinstance(node, ast.Constant) and user_code.is_reference(str(node.value)):
                self.enter(str(node.value), file.parent)

    def _follow(self, node: ast.Import | ast.ImportFrom, file: Path) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                files = _files_of(alias.name, file.parent)
            elif node.level:
                parts = [*filter(None, (node.module or "").split(".")), alias.name]
                files = _files_along(Path(file, *[".."] * node.level).resolve(), parts)
            else:
                files = _files_of(f"{node.module}.{alias.name}", file.parent)
            for found in files:
                self._read(found)


class _WithoutRemarks(ast.NodeTransformer):
    """Drops docstrings, what is only printed or logged, and functions' annotations."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        said = isinstance(node.value, ast.Call) and _REMARK.fullmatch(ast.unparse(node.value.func))
        return None if said or isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


def _split(statement: ast.stmt) -> list[ast.stmt]:
    """An import for each name, and of a script's main block only what it defines."""
    match statement:
        case ast.Import(names):
            return [ast.Import([name]) for name in names]
        case ast.ImportFrom(module, names, level):
            return [ast.ImportFrom(module, [name], level) for name in names]
        case ast.If(ast.Compare(ast.Name("__name__")), body):
            return [one for one in body if isinstance(one, _DEFINITIONS)]
    return [statement]


def _makers_of(name: str, tree: ast.AST) -> Iterator[ast.expr]:
    """What may have made an object that has no name: a lambda, an instance or a partial."""
    for node in ast.walk(tree):
        match node:
            case ast.Lambda() if name == "<lambda>":
                yield node
            case ast.Call(ast.Name(called)) if called == name:
                yield node
            case ast.Call(function, [ast.Name(first), *_]) if first == name:
                if ast.unparse(function).endswith("partial"):
                    yield node


def _defined_by(statement: ast.stmt) -> set[str] | None:
    """None if it may do more than define names, and so always counts."""
    match statement:
        case ast.FunctionDef(name, decorator_list=[]) | ast.ClassDef(name, decorator_list=[]):
            return {name}
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
        case ast.Import([alias]) | ast.ImportFrom(names=[alias]):
            return {alias.asname or alias.name.partition(".")[0]}
    return None


def _files_of(module: str, beside: Path | None) -> Iterator[Path]:
    """The user's files that importing this name would run."""
    parts, folders = module.split("."), [beside] if beside else []
    with suppress(ImportError, ValueError):
        # For a top-level name this imports nothing.
        if spec := importlib.util.find_spec(parts[0]):
            places = spec.submodule_search_locations or [str(spec.origin)] * spec.has_location
            folders = [Path(place).resolve().parent for place in places]
    for folder in folders:
        if not user_code.is_installed(folder / parts[0]):
            yield from _files_along(folder, parts)


def _files_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        yield from filter(Path.is_file, (folder / part / "__init__.py", folder / f"{part}.py"))
        folder /= part
