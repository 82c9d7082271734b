"""The manual's samples run, its transcripts are true, and its links lead somewhere.

A page's `python` and `sh` blocks must succeed and its `pycon` blocks are doctests. They run in order, in a folder with
app.jar and app.apk, which are both made of `app/`, and with secrets.apk. The README also gets a database.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import libraries
import support.apk
import tierup
from benches import cache
from support import dex
from tierup import dbapi

PAGES = {page.name: page for page in [dex.ROOT / "README.md", *sorted(dex.ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(python|pycon|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    classes = cache.classes(dex.sources(Path(__file__).with_name("app")))
    with zipfile.ZipFile(tmp_path / "app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: com.example.Main\n")
        for file in classes.glob("com/example/*.class"):
            jar.write(file, file.relative_to(classes))
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as apk:
        apk.write(dex.BUILT / "manual.dex", "classes.dex")
    shutil.copy(support.apk.APK, tmp_path)
    (tmp_path / "lib").mkdir()
    return tmp_path


def write_shop(folder):
    with tierup.VM(*libraries.classpath("h2")) as vm, dbapi.connect(f"jdbc:h2:{folder}/shop", vm=vm, user="sa") as db:
        db.execute("create table sales (region, price) as values ('north', 9.90), ('south', 5.00), ('north', 0.10)")


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if BLOCK.search(page.read_text("utf-8"))])
def test_samples(name, folder):
    if name == "README.md":
        write_shop(folder)
    blocks = BLOCK.findall(PAGES[name].read_text("utf-8"))
    python, transcript, shell = (
        "\n".join(code for kind, code in blocks if kind == it) for it in ("python", "pycon", "sh")
    )
    # Each in a process of its own, since samples fork.
    commands = [
        (python, [sys.executable, "-W", "error", "-c", f"import tierup\n{python}"]),
        (transcript, [sys.executable, "-m", "doctest", folder / "transcript.txt"]),
        (shell, ["bash", "-ec", f'tierup() {{ "$PYTHON" -m tierup "$@"; }}\n{shell}']),
    ]
    (folder / "transcript.txt").write_text(transcript, "utf-8")
    for command in (command for code, command in commands if code):
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHON": sys.executable}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_readmes_first_example_needs_no_file_and_prints_what_it_shows(tmp_path):
    first_two = re.findall(r"^```(\w+)\n(.*?)^```$", PAGES["README.md"].read_text("utf-8"), re.MULTILINE | re.DOTALL)[
        :2
    ]
    blocks = dict(first_two)
    assert subprocess.check_output([sys.executable, "-c", blocks["python"]], cwd=tmp_path, text=True) == blocks["text"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links():
    def leads_somewhere(page, path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    pattern = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
    links = [(page, *link) for page in PAGES.values() for link in pattern.findall(page.read_text("utf-8"))]
    assert [link for link in links if not leads_somewhere(*link)] == []
    assert set(PAGES) - {Path(path).name for page, path, _ in links if page.name == "README.md"} == {"README.md"}
