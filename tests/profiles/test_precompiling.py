"""Profiles taken from a VM, precompilation from them, and the saver."""

import os
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest

from benches import many_methods
from support import engines, trained
from tierup import VM, JavaExit, JitOptions, Profile, ProfileWarning, SaverOptions, _core
from tierup._profile.data import pack_sites, unpack_sites

SYNCHRONOUS = JitOptions(background=False, only=["Trained*"])


@pytest.fixture
def app():
    return Path(shutil.make_archive("trained", "zip", trained.classes())).rename("trained.jar")


@pytest.fixture
def profile(app, capsys):
    with VM(app, jit=SYNCHRONOUS) as vm:
        vm.run_main("Trained")
        assert capsys.readouterr().out == trained.OUTPUT
        return vm.profile()


def test_a_profile_has_flags_classes_and_sites(app):
    with VM(app, jit=SYNCHRONOUS) as vm:
        vm.method("Trained.areas")(5000, True)
        vm.jit.boot_completed()
        vm.method("Trained.late")()
        profile = vm.profile()
    assert "Trained.measure" in profile.hot_methods
    assert "Trained.measure" in profile.startup_methods
    assert "Trained.late" in profile.post_startup_methods
    assert "Trained.late" not in profile.startup_methods
    assert "Trained.late" not in profile.hot_methods
    assert "Trained.lookUp" not in profile
    assert {"Trained$Square", "java.lang.String"} <= profile.classes
    assert "Trained$Square x" in profile.dump()
    assert profile.check(app).ok


def test_profiles_are_gathered_with_the_jit_off(app):
    with VM(app, jit=JitOptions(enabled=False, profiling=True)) as vm:
        vm.method("Trained.areas")(5000, True)
        profile = vm.profile()
    with VM(app) as vm:
        vm.precompile(profile)
        vm.jit.wait()
        assert vm.method("Trained.measure").tier == "optimized"


def test_precompiled_code_uses_the_saved_types_and_branches(app, profile):
    with VM(app, jit=SYNCHRONOUS) as vm:
        assert vm.precompile(profile) >= 3
        measure, areas = vm.method("Trained.measure"), vm.method("Trained.areas")
        assert (measure.tier, measure.hotness, areas.tier) == ("optimized", 0, "optimized")
        compiled = next(e for e in vm.jit.events() if e.kind == "compile" and e.method.startswith("Trained.measure"))
        assert compiled.details["reason"] == "precompile"
        assert compiled.details["inlined"] >= 2  # Square.area and the lambda, both behind interfaces

        assert areas(100, True) == 800
        assert vm.jit.stats().deoptimizations == 0
        assert areas(100, False) == 600  # a branch that the saved run never took
        assert vm.jit.stats().deoptimizations > 0


def test_a_method_waits_for_the_classes_that_it_uses(app, profile, capsys):
    with VM(app, jit=SYNCHRONOUS) as vm:
        vm.precompile(profile)
        look_up = vm.method("Trained.lookUp")
        assert (look_up.tier, capsys.readouterr().out) == ("interpreter", "")
        assert look_up(2) == 3
        assert (look_up.tier, capsys.readouterr().out) == ("optimized", "Table is initialised\n")


@pytest.mark.parametrize("release", [lambda vm: vm.jit.boot_completed(), lambda vm: vm.run_main("Trained")])
def test_methods_outside_the_order_are_held(app, profile, release):
    with VM(app, jit=SYNCHRONOUS) as vm:
        vm.precompile(profile.add(methods=["Trained.late()I"]))
        assert (vm.method("Trained.measure").tier, vm.method("Trained.late").tier) == ("optimized", "interpreter")
        release(vm)
        assert vm.method("Trained.late").tier == "optimized"


def test_what_does_not_resolve_is_skipped_and_what_is_named_twice_compiled_once(app, rules):
    text = "HLTrained;->late()I\nHLTrained;->lat*(**)**\nHLTrained;->gone()V\nHLGone;->m()V\nLAlsoGone;"
    with VM(app, jit=SYNCHRONOUS) as vm:
        assert vm.precompile(rules(text)) == 1
        assert vm.precompile(rules(text)) == 0
        assert vm.jit.stats().precompiled == 1


def test_a_wrong_profile_changes_no_result(app, profile, capsys):
    for section in profile._contents.sections.values():
        for name, method in section.methods.items():
            sites = unpack_sites(method.sites)
            for place, site in sites.items():
                wrong = tuple(("java.lang.String", False) for _ in site.values)
                sites[place] = site._replace(
                    counts=site.counts[::-1], classes=(("[I", 9), ("Trained", 9)), values=wrong
                )
            section.methods[name] = method._replace(sites=pack_sites(sites))
    with VM(app, jit=SYNCHRONOUS) as vm:
        assert vm.precompile(profile) > 0
        vm.run_main("Trained")
        assert vm.jit.stats().precompiled > 0
    assert capsys.readouterr().out == trained.OUTPUT


def test_a_profile_beside_a_container_is_used(app, profile):
    profile.save(f"{app}.prof")
    with VM(app, jit=SYNCHRONOUS) as first, VM(jit=SYNCHRONOUS) as second:
        second.add_classpath(app)
        assert first.method("Trained.measure").tier == second.method("Trained.measure").tier == "optimized"


def test_an_art_profile_precompiles_dex_code(apk, rules):
    rules("HLapp/Main;->measure(Lapp/Shape;)I+Lapp/Square;", apk).save("base.prof", "art-010")
    with VM(apk, jit=JitOptions(background=False), profile="base.prof") as vm:
        assert vm.method("app.Main.measure").tier == "optimized"
        assert vm.method("app.Main.mixed()I")() == 1
    assert Path("base.prof").read_bytes().startswith(b"pro\x00010")
    assert "app.Main.mixed()I" in Profile.load("base.prof", apk)


def test_the_command_line_saves_and_then_precompiles(app):
    first, second = (engines.tierup("-Xbatch", "--profile", "p", "-cp", app, "Trained") for _ in range(2))
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr) == (trained.OUTPUT, "")
    assert first.stats["jit"]["precompiled"] == 0 < second.stats["jit"]["precompiled"]


@pytest.mark.timeout(60)
def test_the_saver_writes_while_the_vm_runs(app):
    saver = SaverOptions(min_save_period_ms=10, min_methods_to_save=1, save_without_jit_notifications=True)
    with VM(app, profile="p", saver=saver) as vm:
        vm.method("Trained.areas")(5000, True)
        while not os.path.exists("p") or "Trained.measure" not in Profile.load("p").hot_methods:
            time.sleep(0.02)
        assert os.path.abspath("p") in vm.jit.dump()


def test_a_changed_jar_is_named_and_its_data_replaced(app, profile):
    profile.save("p")
    with zipfile.ZipFile(app, "a") as archive:
        archive.writestr("new.txt", "")
    with pytest.warns(ProfileWarning, match=r"trained\.jar has changed"):
        vm = VM(app, jit=SYNCHRONOUS, profile="p")
    with vm:
        assert vm.jit.stats().precompiled == 0
        vm.method("Trained.late")()
    saved = Profile.load("p", app)
    assert ("Trained.late" in saved, "Trained.measure" in saved) == (True, False)


@pytest.mark.parametrize(
    ("data", "stays"), [(b"tierup profile 1\nxx", False), (b"tierup profile 9\n", True), (b"notes", True)]
)
def test_the_saver_writes_over_damage_only(app, data, stays):
    Path("p").write_bytes(data)
    with pytest.warns(ProfileWarning) as caught, VM(app, profile="p") as vm:
        vm.method("Trained.late")()
    assert len(caught) == 1 + stays
    assert Path("p").read_bytes() == data if stays else "Trained.late" in Profile.load("p")


def test_the_saver_only_appends_to_text_rules(app):
    Path("p.txt").write_text("# by hand\nHLTrained;->meas*(**)**")
    with VM(app, profile="p.txt") as vm:
        vm.method("Trained.late")()
    assert Path("p.txt").read_text().startswith("# by hand\nHLTrained;->meas*(**)**\n")
    assert "Trained.late" in Profile.load("p.txt").startup_methods


def test_an_unwritable_path_only_warns(app):
    with pytest.warns(ProfileWarning, match="cannot be saved"):
        vm = VM(app, profile="absent/p")
    with pytest.warns(ProfileWarning, match="is not saved"), vm:
        assert vm.method("Trained.late")() == 7


def test_the_core_reads_a_current_profile_as_python_does(app, profile):
    def precompiled(start):
        with start() as vm:
            vm.run_main("Trained")
            return [(event.method, event.details["size"]) for event in vm.jit.events() if event.kind == "compile"]

    def given():
        vm = VM(app, jit=SYNCHRONOUS)
        vm.precompile(profile)
        return vm

    profile.save("p")
    assert _core.ProfileReader("p", (str(app),)).finish()
    assert precompiled(lambda: VM(app, jit=SYNCHRONOUS, profile="p")) == precompiled(given) != []


def test_the_core_leaves_what_is_in_doubt_to_python(app, profile):
    classes = shutil.copytree(trained.classes(), Path("classes"))
    with VM(classes, profile="directory") as vm:
        vm.method("Trained.late")()
    assert _core.ProfileReader("directory", (str(classes),)).finish()
    with open(classes / "Trained.class", "ab") as file:
        file.write(b"\0")
    assert not _core.ProfileReader("directory", (str(classes),)).finish()

    profile.save("p")
    assert not _core.ProfileReader("p", ()).finish()
    whole = Path("p").read_bytes()
    for damaged in whole[:-1], whole[:100], whole + b"\0", whole[:-1] + bytes([whole[-1] ^ 1]):
        Path("p").write_bytes(damaged)
        assert not _core.ProfileReader("p", (str(app),)).finish()


def test_a_run_saves_only_news_and_keeps_the_rest(app):
    def run(*methods):
        with VM(app, jit=SYNCHRONOUS, profile="p") as vm:
            for name, *arguments in methods:
                vm.method(f"Trained.{name}")(*arguments)
        return os.stat("p").st_mtime_ns, Profile.load("p")

    run(("areas", 5000, True))
    first = run(("areas", 5000, True))
    assert run(("areas", 5000, True)) == run() == first
    with VM(app, jit=SYNCHRONOUS, profile="p") as vm:
        assert "Trained.measure" in vm.profile().hot_methods

    _, cold = run(("late",))
    assert "Trained.late" in cold and "Trained.late" not in cold.hot_methods
    _, hot = run(*[("late",)] * 3000)
    assert "Trained.late" in hot.hot_methods and "Trained.measure" in hot.hot_methods


@pytest.mark.timeout(120)
def test_the_command_line_precompiles_beside_main(app):
    engines.tierup("-Xjitthreshold:512", "--profile", "p", "-cp", app, "Trained")
    command = [sys.executable, "-m", "tierup", "run", "--log-jit", "--profile", "p", "-cp", app, "Waits"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("reason=precompile" in line and " Trained" in line for line in process.stderr)
        process.communicate()
    assert process.returncode == 0


def test_eight_vms_that_save_at_once_lose_nothing():
    program = "import sys, tierup\nwith tierup.VM(sys.argv[1], profile='p') as vm: vm.method(sys.argv[2])(1)"
    names = [f"Many.m{index}" for index in range(8)]
    savers = [
        subprocess.Popen([sys.executable, "-Werror", "-c", program, many_methods.classes(), name]) for name in names
    ]
    assert [saver.wait() for saver in savers] == [0] * 8
    assert {method for method in Profile.load("p").methods if method.startswith("Many.m")} == {
        f"{name}(I)I" for name in names
    }


def test_a_program_that_exits_saves_its_profile(app):
    for name, *arguments in ("late",), ("areas", 1, True):
        with pytest.raises(JavaExit), VM(app, profile="p") as vm:
            vm.method(f"Trained.{name}")(*arguments)
            vm.load_class("java.lang.System").exit(3)
    assert "Trained.late" in Profile.load("p") and "Trained.areas" in Profile.load("p")


@pytest.mark.parametrize(("has_profile", "has_priority"), [(True, False), (True, True), (False, False)])
def test_a_thread_helps_the_compiler_only_to_catch_up_with_a_saved_profile(has_profile, has_priority):
    options = JitOptions(sample_batch=16, warmup_threshold=32, compile_threshold=64, only=["Many.m*"])
    with VM(many_methods.classes(), jit=options) as vm:
        expected = vm.method("Many.run")(30, 100)
        vm.jit.wait()
        profile = vm.profile()
    with VM(many_methods.classes(), jit=options) as vm:
        if has_profile:
            vm.precompile(profile)
        # Thousands of methods turn hot at once, far more than one compiler thread can keep up with.
        with vm.jit.priority_thread() if has_priority else nullcontext():
            assert vm.method("Many.run")(30, 100) == expected
        vm.jit.wait()
        stats = vm.jit.stats()
        assert stats.compiled >= many_methods.COUNT and not stats.failed
        assert bool(stats.helped) == (has_profile and not has_priority)
