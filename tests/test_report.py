import re
import shutil
from collections import Counter
from html.parser import HTMLParser

import pytest

import tierup
from support import engines, sampled, trained


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = Counter(), [], ""
        self.titles = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.titles += [value for name, value in attributes if name == "title"]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_tells_what_happened(tmp_path):
    with tierup.VM(trained.classes(), jit=tierup.JitOptions(background=False, only=["Trained*"])) as vm:
        for square in True, False:
            vm.method("Trained.areas")(5000, square)
        vm.gc()
        report, stats = vm.report(tmp_path / "report.html"), vm.jit.stats()
    assert (tmp_path / "report.html").read_text("utf-8") == report.html
    page = Page(report.html)
    assert (page.tags["svg"], page.tags["script"]) == (4, 0)
    assert all(link.startswith("#") for link in page.links)
    for words in "Trained.areas(IZ)I", f"deoptimizations ({stats.deoptimizations})", "untaken-branch", "full (1)":
        assert words in page.text
    assert Page(report._repr_html_()).tags == {"iframe": 1}


def test_names_stay_text(tmp_path):
    # The JVM allows nearly anything in a class's name. This one is as long as the name that it replaces.
    name = '<b x="">&amp$a'
    classes = shutil.copytree(trained.classes(), tmp_path / "classes")
    for file in list(classes.iterdir()):
        file.write_bytes(file.read_bytes().replace(b"Trained$Square", name.encode()))
    (classes / "Trained$Square.class").rename(classes / f"{name}.class")
    with tierup.VM(classes, jit=tierup.JitOptions(enabled=False, profiling=True, only=["*.area"])) as vm:
        vm.method("Trained.areas")(5000, True)
        page = Page(vm.report().html)
    assert f"{name}.area()I" in page.text
    assert "b" not in page.tags


def test_names_stay_text_in_the_flame_graph_and_the_map(tmp_path):
    name = '"><b x='  # as long as the name that it replaces
    classes = shutil.copytree(sampled.classes(), tmp_path / "classes")
    (classes / f"{name}.class").write_bytes((classes / "Sampled.class").read_bytes().replace(b"Sampled", name.encode()))
    with tierup.VM(classes, jit=tierup.JitOptions(background=False)) as vm, vm.sample():
        vm.method(f"{name}.burn")(200)
        page = Page(vm.report().html)
    assert any(title.startswith(f"{name}.heavyLoop(J)J") for title in page.titles)
    assert f"{name}.loops(I)J" in page.text
    assert "b" not in page.tags


def test_a_hot_method_shows_its_calls_with_reasons_and_its_deoptimizations():
    with tierup.VM(trained.classes(), jit=tierup.JitOptions(background=False, only=["Trained*"])) as vm:
        for square in True, False, True:
            vm.method("Trained.areas")(5000, square)
        html = vm.report().html
    (row,) = (part for part in html.split("<summary>")[1:] if part.startswith("<code>Trained.areas"))
    text = " ".join(Page(row.partition("</details>")[0]).text.split())
    assert re.search(r"Trained\S*\.area\(\)I inlined: it is \w+", text)
    assert re.search(r"\d . untaken-branch at offset \d+", text)


def test_a_vm_that_has_done_nothing_has_a_report():
    with tierup.VM(jit=tierup.JitOptions(enabled=False)) as vm:
        assert "No method has a profile" in vm.report().html


def test_command_line(tmp_path):
    outcome = engines.tierup("--report", tmp_path / "report.html", "-cp", trained.classes(), "Trained")
    assert (outcome.stdout, outcome.stderr) == (trained.OUTPUT, "")
    assert "Trained.measure" in (tmp_path / "report.html").read_text("utf-8")


def test_a_sweeps_plot_has_a_line_through_the_medians():
    rows = [
        {"compile_threshold": threshold, "collection": policy, "seconds": threshold + extra, "error": None}
        for threshold in (1, 10)
        for policy in ("aging", "flush")
        for extra in (0, 1, 5)
    ]
    (axes,) = tierup.plot_sweep([*rows, rows[0] | {"seconds": None, "error": "crashed"}]).axes
    lines, labels = axes.get_legend_handles_labels()
    assert (axes.get_xlabel(), labels) == ("compile_threshold", ["collection=aging", "collection=flush"])
    assert list(lines[0].get_ydata()) == [2, 11]
    with pytest.raises(ValueError, match="no column speed"):
        tierup.plot_sweep(rows, y="speed")
