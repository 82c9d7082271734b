import shutil
from collections import Counter
from html.parser import HTMLParser

import pytest

import tierup
from support import engines, trained


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = Counter(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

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
    assert (page.tags["svg"], page.tags["script"]) == (3, 0)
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
