"""The modules of each crate, and of the Python package, use each other in one direction only."""

import graphlib
import re

import pytest

from support.imports import CRATES, ROOT, crate_arrows, package_arrows


def circle(arrows):
    try:
        graphlib.TopologicalSorter(arrows).prepare()
    except graphlib.CycleError as error:
        return " uses ".join(reversed(error.args[1]))
    return None


@pytest.mark.parametrize("crate", CRATES)
def test_a_crates_modules_form_no_circle(crate):
    assert circle(crate_arrows(ROOT / "rust" / crate / "src")) is None


@pytest.mark.parametrize("crate", ["vm", "python"])
def test_modules_use_only_the_layers_below_them(crate):
    """A layer is a group of declarations in `lib.rs`."""
    source = ROOT / "rust" / crate / "src"
    groups = (source / "lib.rs").read_text().split("\n\n")
    layers = {name: index for index, group in enumerate(groups) for name in re.findall(r"mod (\w+);", group)}
    assert len(set(layers.values())) > 5
    arrows = crate_arrows(source)
    assert [(name, used) for name in layers for used in arrows[name] if layers.get(used, 0) > layers[name]] == []


def test_the_packages_modules_form_no_circle():
    assert circle(package_arrows(ROOT / "python" / "tierup")) is None


@pytest.mark.parametrize(
    "upward",
    [
        {"low.rs": "use crate::{Thing, high::Other};"},
        {"low.rs": "use crate::Other;"},
        {"low.rs": "fn call() { super::high::run() }"},
        {"low/inner.rs": "use super::super::high::Other;"},
        {"high/more.rs": "impl<'a> Thing<'a> {\n}"},
    ],
)
def test_a_circle_in_a_crate_is_seen(tmp_path, upward):
    files = {
        "lib.rs": "mod high;\nmod low;\npub use high::Other;\npub use low::Thing;",
        "low.rs": "// crate::high is only mentioned.\npub struct Thing;",
        "high.rs": "use crate::Thing;\npub struct Other;",
    }
    for additions, has_circle in [(files, False), (upward, True)]:
        for name, text in additions.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            with open(tmp_path / name, "a") as file:
                print(text, file=file)
        assert (circle(crate_arrows(tmp_path)) is not None) == has_circle


@pytest.mark.parametrize("upward", ["from . import high", "def late():\n    from package.high import run"])
def test_a_circle_in_a_package_is_seen(tmp_path, upward):
    package = tmp_path / "package"
    package.mkdir()
    (package / "high.py").write_text("from .low import thing")
    (package / "low.py").write_text("thing = 1")
    assert circle(package_arrows(package)) is None
    (package / "low.py").write_text(upward)
    assert circle(package_arrows(package)) is not None
