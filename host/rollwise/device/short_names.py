"""Number the firmware's arguments and private members, so that all functions and classes share a few names.

MicroPython keeps every distinct name on its heap for good, in pools that double in size.
"""

import ast
from collections.abc import Iterable


def is_kernel(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and "micropython.viper" in map(ast.unparse, node.decorator_list)


def shorten(definitions: list[ast.stmt]) -> None:
    """Rename in place. These are all that the board loads, and a class comes after its bases."""
    nodes = [node for definition in definitions for node in ast.walk(definition)]
    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    # A member keeps its name if anything but `self.name` could mean it.
    shared = {node.attr for node in nodes if isinstance(node, ast.Attribute) and not _is_member(node)}
    shared |= {node.id for node in nodes if isinstance(node, ast.Name)}
    members: dict[str, dict[str, str]] = {}
    for definition in definitions:
        if isinstance(definition, ast.ClassDef):
            inherited = members.get(ast.unparse(definition.bases[0]), {}) if definition.bases else {}
            members[definition.name] = _number_members(definition, inherited, shared)
        for function in definition.body if isinstance(definition, ast.ClassDef) else [definition]:
            if isinstance(function, ast.FunctionDef) and not is_kernel(function):
                _number_arguments(function, keywords | {"self"})


def _is_member(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id == "self"


def _numbered(names: Iterable[str]) -> dict[str, str]:
    return {name: f"_{number}" for number, name in enumerate(dict.fromkeys(names))}


def _number_members(owner: ast.ClassDef, inherited: dict[str, str], shared: set[str]) -> dict[str, str]:
    methods = [node for node in owner.body if isinstance(node, ast.FunctionDef)]
    uses = [node for node in ast.walk(owner) if isinstance(node, ast.Attribute) and _is_member(node)]
    names = [*inherited, *(method.name for method in methods), *(use.attr for use in uses)]
    short = _numbered(name for name in names if name[0] == "_" and name[:2] != "__" and name not in shared)
    for method in methods:
        method.name = short.get(method.name, method.name)
    for use in uses:
        use.attr = short.get(use.attr, use.attr)
    return short


def _number_arguments(function: ast.FunctionDef, kept: set[str | None]) -> None:
    arguments = [node for node in ast.walk(function) if isinstance(node, ast.arg)]
    short = _numbered(argument.arg for argument in arguments if argument.arg not in kept)
    for argument in arguments:
        argument.arg = short.get(argument.arg, argument.arg)
    for statement in function.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                node.id = short.get(node.id, node.id)
