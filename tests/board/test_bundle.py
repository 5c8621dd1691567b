"""What the build makes of the firmware's source. test_micropython.py runs the result."""

import ast
import builtins
import symtable

import pytest

from rollwise.device import bundle
from rollwise.device.short_names import shorten
from rollwise.errors import RollwiseError
from rollwise_fw.core import viper


def globals_read(table):
    yield from (name.get_name() for name in table.get_symbols() if name.is_global() and name.is_referenced())
    for child in table.get_children():
        yield from globals_read(child)


def test_every_global_is_defined_even_on_paths_that_no_run_takes():
    known = {*vars(builtins), *vars(viper)} - {"const", "TYPE_CHECKING"}
    for name, one in bundle.bundles().items():
        table = symtable.symtable(one.source, name, "exec")
        defined = {
            name.get_name() for name in table.get_symbols() if name.is_assigned() or name.is_imported()
        }
        assert set(globals_read(table)) <= defined | known


def test_what_only_the_host_calls_is_left_out():
    source = bundle.bundles()["resident"].source
    assert "def crc8(" in source and "def acknowledge(" not in source


def test_short_names_change_no_result():
    tree = ast.parse(
        "class Base:\n"
        "    def __init__(self, first, second):\n"
        "        self._first, self._seen = first, second\n"
        "    def total(self):\n"
        "        return self._scaled(by=10) + self._first\n"
        "    def _scaled(self, by):\n"
        "        return 0\n"
        "class Child(Base):\n"
        "    def _scaled(self, by):\n"
        "        self._own = [by * one for one in (self._seen, self._first)]\n"
        "        return sum(self._own)\n"
        "result = Child(1, 2).total(), Child(3, 4)._seen\n"
    )
    shorten(tree.body)
    found, source = {}, ast.unparse(tree)
    exec(source, found)
    assert found["result"] == (31, 4)
    assert not any(name in source for name in ("first", "second", "_scaled", "_own"))


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def main(): pass\nmain()", "may only import, and define each name once"),
        ("from rollwise_fw.core import fft\ndef main(resident): fft.Fft()", "hide the global resident"),
    ],
)
def test_a_source_that_would_change_its_meaning_is_refused(monkeypatch, tmp_path, source, complaint):
    (tmp_path / "board.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr("rollwise_fw.board.__file__", str(tmp_path / "board.py"))
    with pytest.raises(RollwiseError, match=complaint):
        bundle.bundles()
