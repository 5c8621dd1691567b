"""Join the firmware's modules into the few that a board loads, which take far less of its heap.

On MicroPython every module, global name and imported name costs heap for good. So constants become
literals, what the board never reaches is left out, and all that the loop needs shares one module.
"""

import ast
import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import rollwise_fw
from rollwise.device.short_names import is_kernel, shorten
from rollwise.errors import RollwiseError

PACKAGE = Path(rollwise_fw.__file__).parent
_TOP = PACKAGE.name
_ENTRY = f"{_TOP}.board", "main"
# `board` reads the model before any other module is loaded. The rest are unloaded after start-up.
_APART = ("board", "startup", "config", "self_test", "model_file", "tables")
_RESIDENT = "resident"
_COMPILER_NAMES = f"{_TOP}.core.viper"  # MicroPython's compiler knows all of these itself


@dataclass
class Bundle:
    """One module of the board's."""

    source: str = ""
    kernels: list[str] = field(default_factory=list)  # its viper functions in order, as the source names them


class _Global(NamedTuple):
    module: str
    name: str  # empty for the module itself


def bundles() -> dict[str, Bundle]:
    """The board's modules, by their names inside the package."""
    linker = _Linker()
    linker.keep(_Global(*_ENTRY))
    shorten(list(linker.kept.values()))
    made = {"__init__": Bundle()}
    for name, imports in sorted(linker.imports.items()):
        kept = {key: node for key, node in linker.kept.items() if _bundle_of(key.module) == name}
        names = [key.name for key in kept] + [line.split()[-1] for line in imports]
        if twice := {one for one in names if names.count(one) > 1}:
            raise RollwiseError(f"The firmware has two globals named {min(twice)}. Rename one.")
        source = "\n".join([*sorted(imports), *map(_source, kept.values()), ""])
        made[name] = Bundle(source, [".".join(key) for key, node in kept.items() if is_kernel(node)])
    return made


def _source(definition: ast.stmt) -> str:
    """`a, b = c, d` makes no tuple on MicroPython, but would with the brackets of `ast.unparse`."""
    for node in ast.walk(definition):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple) and len(node.value.elts) > 1:
            node.value = ast.Name(ast.unparse(node.value)[1:-1])
    return ast.unparse(definition)


def _bundle_of(module: str) -> str:
    name = module.rpartition(".")[2]
    return name if name in _APART else _RESIDENT


def _is_ours(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == _TOP


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if type(value) is tuple else type(value) in (int, bool, str, bytes)


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _Module:
    """What each global name of one source file stands for."""

    def __init__(self, name: str) -> None:
        self.values = vars(importlib.import_module(name))
        tree = ast.parse(Path(self.values["__file__"]).read_text(encoding="utf-8"))
        self.definitions: dict[str, ast.stmt] = {}
        self.library_imports: dict[str, str] = {}
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                self._define(node.name, node)
            elif isinstance(node, ast.Assign):
                self._define(" = ".join(map(ast.unparse, node.targets)), node)
            elif isinstance(node, ast.AnnAssign):
                self._define(ast.unparse(node.target), node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                start = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
                for alias in () if _is_ours(node) else node.names:
                    self.library_imports[alias.asname or alias.name] = f"{start} {ast.unparse(alias)}"
            elif not ast.unparse(node).startswith(("if TYPE_CHECKING:", "'", '"')):
                self._define(ast.unparse(node), node)
        self.imported = {
            alias.asname or alias.name: _imported(node.module or "", alias.name)
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom) and _is_ours(node)
            for alias in node.names
        }

    def _define(self, name: str, node: ast.stmt) -> None:
        if name in self.definitions or not name.isidentifier():
            raise RollwiseError(
                f"{self.values['__file__']}, line {node.lineno}: outside its functions, the firmware may "
                "only import, and define each name once."
            )
        self.definitions[name] = node


def _imported(module: str, name: str) -> _Global:
    is_module = PACKAGE.parent.joinpath(*module.split("."), f"{name}.py").exists()
    return _Global(f"{module}.{name}", "") if is_module else _Global(module, name)


class _Linker:
    def __init__(self) -> None:
        self.kept: dict[_Global, ast.stmt] = {}  # each after those that it uses
        self.imports: dict[str, set[str]] = {}  # the lines that each bundle starts with
        self._modules: dict[str, _Module] = {}
        self._reached: set[_Global] = set()

    def module(self, name: str) -> _Module:
        if name not in self._modules:
            self._modules[name] = _Module(name)
        return self._modules[name]

    def keep(self, key: _Global) -> None:
        if key not in self._reached:
            self._reached.add(key)
            self.imports.setdefault(_bundle_of(key.module), set())
            node = self.module(key.module).definitions[key.name]
            self.kept[key] = ast.fix_missing_locations(_Rewriter(self, key.module).visit(node))


class _Rewriter(ast.NodeTransformer):
    """Turns one definition's globals into literals, or into their names on the board."""

    def __init__(self, linker: _Linker, module: str) -> None:
        self._linker, self._name, self._module = linker, module, linker.module(module)
        self._bundle = _bundle_of(module)
        self._locals: set[str] = set()
        self._late_imports: set[str] = set()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        inside = list(ast.walk(node))
        arguments = [one for one in inside if isinstance(one, ast.arg)]
        if not is_kernel(node):
            node.returns = None
            for argument in arguments:
                argument.annotation = None
        outer = self._locals, self._late_imports
        self._locals = self._locals.union(
            [one.arg for one in arguments],
            [one.id for one in inside if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store)],
            [one.name or "" for one in inside[1:] if isinstance(one, ast.FunctionDef | ast.ExceptHandler)],
        )
        self._late_imports = set(self._late_imports)
        self.generic_visit(node)
        self._locals, self._late_imports = outer
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.visit(ast.Assign([node.target], node.value)) if node.value else ast.Pass()

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        """Inside a function. It stays there, since when a module is loaded matters to the heap."""
        if not _is_ours(node):
            return node
        names = [_bundle_of(self._module.imported[one.asname or one.name].module) for one in node.names]
        self._late_imports.update(names)
        return ast.ImportFrom(_TOP, [ast.alias(name) for name in names], 0)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """As MicroPython would itself. It cannot read all the f-strings that `ast.unparse` writes."""
        template, values = "", []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
                template += "{" + conversion + (":{}}" if part.format_spec else "}")
                values += [self.visit(one) for one in (part.value, part.format_spec) if one]
            else:
                template += ast.literal_eval(part).replace("{", "{{").replace("}", "}}")
        return ast.Call(ast.Attribute(ast.Constant(template), "format"), values, [])

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id not in self._locals:
            owner = self._module.imported.get(node.value.id)
            if owner and not owner.name:
                return self._refer(_Global(owner.module, node.attr))
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._locals or isinstance(node.ctx, ast.Store):
            return node
        if node.id in self._module.library_imports:
            self._linker.imports[self._bundle].add(self._module.library_imports[node.id])
        if node.id in self._module.definitions:
            return self._refer(_Global(self._name, node.id))
        key = self._module.imported.get(node.id)
        return self._refer(key) if key and key.module != _COMPILER_NAMES else node

    def _refer(self, key: _Global) -> ast.expr:
        if key.name:
            home = self._linker.module(key.module)
            if _is_constant(home.values[key.name]):
                return _expression(repr(home.values[key.name]))
            if key.name in home.imported:
                return self._refer(home.imported[key.name])
            self._linker.keep(key)
        bundle = _bundle_of(key.module)
        path = [key.name] if bundle == self._bundle else [bundle, key.name]
        if path[0] in self._locals:
            raise RollwiseError(f"In {self._name}, a local would hide the global {path[0]}. Rename it.")
        if bundle != self._bundle and bundle not in self._late_imports:
            self._linker.imports[self._bundle].add(f"from {_TOP} import {bundle}")
        return _expression(".".join(filter(None, path)))
