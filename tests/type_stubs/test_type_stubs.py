"""`tierup stubs`: mypy accepts the calls that work, and rejects those that do not."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tierup
from benches import cache
from tierup import _cli

IMPORTS = """
from datetime import date
from decimal import Decimal
from typing import assert_type
import tierup
from java.io import IOException
from java.util import ArrayList, HashMap, List
from shop import Basket
from shop.lambda_ import Till
vm: tierup.VM
basket = Basket(["fig", "pear"])
"""
RIGHT = """
assert_type(basket.last(), str)
assert_type(Basket.of(1, 2).last(), int)
assert_type(basket.map(lambda name: len(name)), "List[int]")
assert_type([name.upper() for name in basket], list[str])
assert_type(basket.list()[0], str)
assert_type((Basket.half(3), Basket.half(3.0)), tuple[int, float])
assert_type(Basket.total(1, 2) + Basket.total([1, 2]) + Basket.total() + Basket.LIMIT, int)
assert_type(Basket.describe(2) + basket.describe() + Basket.join(("a", "b")), str)
assert_type(basket.in_({"fig"}), bool)
assert_type(bytes(basket.str(b"ab")), bytes)
assert_type(Basket.Size.valueOf("SMALL").compareTo(Basket.Size.LARGE), int)
assert_type(Basket.Both().first(), int)
basket.price({"fig": 1, "pear": 0.5}, Decimal(1)).scale()
basket.price(HashMap(), Decimal(1))
basket.price(None, Decimal(1))
basket.owner = "Ada"
words: ArrayList[str] = ArrayList()
words.add("a")
words.sort(lambda a, b: len(a) - len(b))
Basket(words).last().upper()
Basket.NeedsGone
assert_type(Till.open(date(2024, 2, 29), vm.implement(Basket.First, object())), int)
Basket.total(vm.array("int", 2))
class Mine(ArrayList[str]):
    def cut(self) -> None:
        super().removeRange(0, 0)
Mine().cut()
try:
    basket.pay()
except IOException as error:
    assert_type(error.getMessage(), str)
"""
WRONG = [
    "Basket.half('3')",
    "Basket.half(1, 2)",
    "Basket.half(whole=1)",
    "Basket.total(1, 0.5)",
    "Basket.join('ab')",
    "Basket.halve(1)",
    "Basket.LIMIT = 4",
    "Basket.Size()",
    "Basket.Both().second()",
    "basket.last().bit_length()",
    "basket.map(lambda a, b: a)",
    "basket.price({}, 'free')",
    "basket.owner = 7",
    "basket.items",
    "Till.open('today', None)",
]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    compiled = cache.classes(sorted(Path(__file__).parent.rglob("*.java")))
    return shutil.copytree(
        compiled, tmp_path_factory.mktemp("stubs") / "classes", ignore=lambda *_: ["Basket$Gone.class"]
    )


def stubs(*arguments):
    return _cli.main(["stubs", *map(str, arguments)])


def test_mypy_rejects_the_wrong_calls_and_no_others(classes, tmp_path, capsys):
    assert stubs("-cp", classes, "-o", tmp_path / "typings", "shop") == 0
    assert "shop.Basket$NeedsGone is incomplete: java.lang.NoClassDefFoundError" in capsys.readouterr().err
    lines = [*(IMPORTS + RIGHT).splitlines(), *WRONG]
    (tmp_path / "program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "program.py"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"MYPYPATH": "typings"}, capture_output=True, text=True
    )
    errors = re.findall(r"^(.*):(\d+): error", done.stdout, re.MULTILINE)
    assert {file for file, _ in errors} == {"program.py"}, done.stdout + done.stderr
    assert list(dict.fromkeys(lines[int(line) - 1] for _, line in errors)) == WRONG, done.stdout


def test_the_vm_agrees(classes):
    with tierup.VM(classes) as vm, vm.imports():
        exec(IMPORTS + RIGHT, names := {"vm": vm})
        for line in WRONG:
            with pytest.raises((TypeError, AttributeError)):
                exec(line, names)


def test_an_unknown_package(classes, tmp_path, capsys):
    assert stubs("-cp", classes, "-o", tmp_path, "shops") == 1
    assert "no package shops on the class path; did you mean shop?" in capsys.readouterr().err


def test_a_stub_of_the_users_own_is_kept(tmp_path, capsys):
    own = tmp_path / "java/lang/__init__.pyi"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    assert stubs("-o", tmp_path, "java.lang.annotation") == 1
    assert "is in the way" in capsys.readouterr().err
    assert own.read_text() == "mine"
