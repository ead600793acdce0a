"""What a worker needs of the script or notebook that called a3c.

A script that calls under `if __name__ == "__main__":` is run again there, as multiprocessing does.
Code under that guard, a script without one and a notebook cannot be run again. The values that
such code has set are found by reading it, and are sent as they are now.
"""

import ast
import dis
import functools
import inspect
import sys
import textwrap
import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from a3c.errors import InputError
from a3c.user_code import SourceFile, is_installed

# multiprocessing's name for a script that it runs again, so its children find the same one.
SCRIPT_MODULE = "__mp_main__"
# What these hold is either sent in another way or belongs to one process.
COMMON_PACKAGES = sys.stdlib_module_names | {"a3c", "gymnasium", "numpy", "ray", "torch"}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_PLAIN = (dict, list, set, tuple, str, int, float, bool, type(None))

# A module or class, and the name of one of its attributes.
Attribute = tuple[Any, str]


@dataclass
class MainProgram:
    module: ModuleType
    script: SourceFile | None = None  # if it can be run again
    imports: list[str] = field(default_factory=list)  # the user's modules, if it cannot
    changed: set[Attribute] = field(default_factory=set)
    used: set[str] = field(default_factory=set)  # the globals that its functions read

    def defines_again(self, code: Any) -> bool:
        """Whether running the script makes this class or function under the same name."""
        first, *inner = code.__qualname__.split(".")
        found = vars(self.module).get(first)
        for name in inner:
            found = getattr(found, name, None)
        return bool(self.script) and found is code and (self.module, first) not in self.changed

    def values(self) -> Iterator[tuple[Any, str, Any]]:
        """Owner, name and value of what must be set on a worker. None stands for the script."""
        for owner, name in self.changed:
            if name not in vars(owner):
                continue
            value = vars(owner)[name]
            if owner is self.module:
                # Without a script, its functions bring their own globals along.
                if self.script and name in self.used:
                    yield None, name, value
            elif _is_own(owner) or type(value) in _PLAIN:
                yield owner, name, value


def main_program() -> MainProgram | None:
    """None if the process was started by an installed program, such as the a3c command."""
    main = sys.modules["__main__"]
    file = getattr(main, "__file__", None)
    if file and is_installed(Path(file).absolute()):
        return None
    program, frame = MainProgram(main), _top_frame(main)
    text = _text_of(frame.f_code) if file and frame else None
    sources = [text] if text else list(vars(main).get("In", ()))
    statements: list[ast.stmt] = []
    for source in sources:
        with suppress(SyntaxError, TypeError, ValueError):
            statements += ast.parse(source).body
    if text and frame:
        program.used = set(_globals_read(frame.f_code))
        guarded = [one for guard in statements if _is_guard(guard) for one in guard.body]  # type: ignore[attr-defined]
        if any(one.lineno <= frame.f_lineno <= (one.end_lineno or 0) for one in guarded):
            program.script = SourceFile(SCRIPT_MODULE, str(Path(str(file)).resolve()), text)
            statements = guarded
        else:
            statements = [one for one in statements if one.lineno <= frame.f_lineno]
            _require_no_set_up(statements, program)
    program.imports = [name for name in _imports(statements) if _is_own(sys.modules.get(name))]
    program.changed = set(_changes(statements, main, None, set()))
    return program


def _top_frame(main: ModuleType) -> FrameType | None:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and not (frame.f_globals is vars(main) and frame.f_code.co_name == "<module>"):
        frame = frame.f_back
    return frame


@functools.cache
def _text_of(code: CodeType) -> bytes | None:
    """None if the file has been edited since this code was read from it."""
    with suppress(OSError, SyntaxError, ValueError):
        text = Path(code.co_filename).read_bytes()
        if compile(text, code.co_filename, "exec", dont_inherit=True) == code:
            return text
    return None


def _is_guard(statement: ast.stmt) -> bool:
    tests = ("__name__ == '__main__'", "'__main__' == __name__")
    return isinstance(statement, ast.If) and ast.unparse(statement.test) in tests


def _globals_read(code: CodeType) -> Iterator[str]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            steps = dis.get_instructions(inner)
            yield from (step.argval for step in steps if step.opname == "LOAD_GLOBAL")
            yield from _globals_read(inner)


def _run_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Without the bodies of the functions and classes that these only define."""
    for node in nodes:
        yield node
        if not isinstance(node, _SCOPES):
            yield from _run_nodes(ast.iter_child_nodes(node))


def _imports(statements: list[ast.stmt]) -> Iterator[str]:
    for node in _run_nodes(statements):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _changes(
    statements: list[ast.stmt], module: ModuleType, local: set[str] | None, seen: set[Any]
) -> Iterator[Attribute]:
    """What these may have changed, also through the user's functions that they call.

    `local` has the local names, if they are the body of a function.
    """
    for node in _run_nodes(statements):
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias) and local is None:
            yield module, getattr(node, "asname", None) or node.name.partition(".")[0]
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield from _attribute(node, module, local)
        elif isinstance(node, ast.Name) and node.id not in (local or ()):
            # Whatever is given a list or an object may change it.
            if _is_mutable(vars(module).get(node.id)):
                yield module, node.id
            elif node.id == "globals":
                yield from (
                    (module, name) for name, value in vars(module).items() if type(value) in _PLAIN
                )
        bare = isinstance(node, ast.Expr)
        call = node.value if isinstance(node, ast.Expr) else node
        if not isinstance(call, ast.Call):
            continue
        for owner, name in _attribute(call.func, module, local):
            called = vars(owner).get(name)
            if bare and not callable(called):
                yield owner, name
            # A call that is given nothing starts a library up, which each process does for itself.
            configures = bare and bool(call.args or call.keywords)
            if isinstance(called, FunctionType) and called not in seen:
                home = inspect.getmodule(called)
                if home and (home is module or (configures and _is_own(home))):
                    seen.add(called)
                    names = {*called.__code__.co_varnames, *called.__code__.co_cellvars}
                    yield from _changes(_body(called), home, names, seen)


def _is_mutable(value: Any) -> bool:
    is_code = callable(value) or isinstance(value, ModuleType)
    return not is_code and (hasattr(value, "__dict__") or not isinstance(value, Hashable))


def _body(function: FunctionType) -> list[ast.stmt]:
    with suppress(OSError, SyntaxError):
        definition = ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body[0]
        return definition.body if isinstance(definition, ast.FunctionDef) else []
    return []


def _attribute(node: ast.AST, module: ModuleType, local: set[str] | None) -> Iterator[Attribute]:
    """Where `a.b.c[0].d` leaves modules and classes for a value, unless `a` is local."""
    names: list[str] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        names = [node.attr, *names] if isinstance(node, ast.Attribute) else []
        node = node.value
    if not isinstance(node, ast.Name) or node.id in (local or ()):
        return
    owner: Any = module
    name = node.id
    while names and isinstance(inner := vars(owner).get(name), ModuleType | type):
        owner, name = inner, names.pop(0)
    if owner is module or _package(owner) not in COMMON_PACKAGES:
        yield owner, name


def _package(owner: Any) -> str:
    name = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    return name.partition(".")[0]


def _is_own(owner: Any) -> bool:
    module = sys.modules.get(owner.__module__) if isinstance(owner, type) else owner
    file = getattr(module, "__file__", None)
    return bool(file) and not is_installed(Path(str(file)).absolute())


def _require_no_set_up(statements: list[ast.stmt], program: MainProgram) -> None:
    """What a call does inside an installed library cannot be read off, and so not be sent."""
    for node in _run_nodes(statements):
        match node:
            case ast.Expr(ast.Call(function, arguments, keywords)) if arguments or keywords:
                root = ast.unparse(function).partition(".")[0]
                library = vars(program.module).get(root)
                if (
                    root in program.used
                    and isinstance(library, ModuleType)
                    and not (_is_own(library) or _package(library) in COMMON_PACKAGES)
                ):
                    raise InputError(
                        f"Workers would miss the call of {ast.unparse(function)} in line "
                        f"{node.lineno} of {program.module.__file__}. Put the call of a3c under "
                        '`if __name__ == "__main__":`, so that they can run the rest.'
                    )
