"""Machine code that is kept between runs: when it comes back, and that it never does where it would be wrong."""

import os
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from benches import cache
from support import engines
from tierup import VM, JavaException, JitOptions, Policy, ProfileWarning, SaverOptions

SOURCES = Path(__file__).parent / "restored"
SYNCHRONOUS = JitOptions(background=False)
# What each method gives for 25.
RESULTS = {
    "plain": 626,
    "guess": 12,
    "limited": 5,
    "inlining": 627,
    "viaPart": 51,
    "viaBase": 26,
    "viaTable": 5,
    "viaLambda": 31,
    "viaHandle": 39,
    "viaSite": 626,
    "viaConcatenation": 4,
    "viaProxy": 100,
    "viaPlugin": 23,
}


@pytest.fixture(autouse=True)
def jars(empty_directory, monkeypatch, tmp_path):
    monkeypatch.setenv("TIERUP_CACHE", str(tmp_path / "cache"))
    for release in "one", "two":
        classes = cache.classes([SOURCES / "Restored.java", SOURCES / release / "Part.java"])
        for jar, pattern in ("app.jar", "Restored*"), (f"{release}.jar", "Part*"):
            with zipfile.ZipFile(jar, "w") as archive:
                for file in classes.glob(f"{pattern}.class"):
                    archive.write(file, file.name)


@contextmanager
def run(*libraries, jit=SYNCHRONOUS, **options):
    with VM("app.jar", *libraries or ["one.jar"], jit=jit, profile="p", **options) as vm:
        yield vm
        assert vm.jit.stats().failed == 0


def call(vm, name, times=1):
    method = vm.method(f"Restored.{name}")
    (result,) = {method(25) for _ in range(times)}
    return result


def train(*names, libraries=(), **options):
    with run(*libraries, **options) as vm:
        for name in names:
            assert call(vm, name, 3000) == RESULTS[name]
            assert how(vm, name) == ["compile"]


def how(vm, name):
    """Return how the method got each piece of its code."""
    events = (event for event in vm.jit.events() if event.kind in ("compile", "osr", "restore"))
    return [event.kind for event in events if event.method.startswith(f"Restored.{name}(")]


def images():
    return sorted(Path("cache").glob("image-*"))


def test_every_kind_of_method_is_restored_long_before_it_is_hot():
    train(*RESULTS)
    with run(stress="verify") as vm:
        for name, result in RESULTS.items():
            assert call(vm, name, 300) == result
            assert how(vm, name) == ["restore"], vm.method(f"Restored.{name}").explain()
        restored = {entry.method for entry in vm.code_cache.entries() if entry.restored}
        assert "Restored$Plugin.applyAsInt(I)I" in restored
        assert any("$$Lambda" in method for method in restored)
        assert any("LambdaForm$" in method for method in restored)
        stats = vm.jit.stats()
        assert not [event for event in vm.jit.events() if event.kind == "deoptimize" and "Restored" in event.method]
        assert stats.precompiled >= stats.restored >= len(restored)
        assert stats.compiled == sum(event.kind in ("compile", "osr") for event in vm.jit.events())
        assert "restored from an earlier run" in vm.method("Restored.plain").explain()


def test_a_loop_enters_its_saved_code_at_once():
    with run() as vm:
        expected = vm.method("Restored.loop")(100_000)
        assert "osr" in how(vm, "loop")
    with run(jit=JitOptions(background=False, exclude=["Restored.plain"])) as vm:
        assert vm.method("Restored.loop")(100_000) == expected
        assert set(how(vm, "loop")) == {"restore"}


def test_all_that_can_be_bound_is_after_boot_completed_and_no_class_is_initialised_early(capsys):
    train("viaTable", "viaPart")
    capsys.readouterr()
    with run(jit=JitOptions()) as vm:
        vm.jit.boot_completed()
        vm.jit.wait()
        assert vm.method("Part.scale").tier == "optimized"
        assert (how(vm, "viaTable"), capsys.readouterr().out) == ([], "")
        call(vm, "plain")
        vm.jit.wait()
        assert (how(vm, "viaPart"), how(vm, "viaTable")) == (["restore"], [])
        assert "Restored$Table was not initialised yet" in vm.method("Restored.viaTable").explain()
        assert call(vm, "viaTable") == RESULTS["viaTable"]
        vm.jit.wait()
        assert (how(vm, "viaTable"), capsys.readouterr().out) == (["restore"], "Table is initialised\n")


@pytest.mark.parametrize(
    ("name", "properties", "result", "why"),
    [
        ("limited", {"limit": 11}, 3, "Restored.LIMIT has another value"),
        ("viaHandle", {"bound": 8}, 41, "has another value"),
        ("viaSite", {"target": "guess"}, 12, "No saved code is in use"),
    ],
)
def test_another_constant_gets_other_code_which_is_kept_in_turn(name, properties, result, why):
    train(name)
    with run(properties=properties) as vm:
        assert call(vm, name, 3000) == result
        assert "restore" not in how(vm, name) != []
        assert why in vm.method(f"Restored.{name}").explain()
    with run(properties=properties) as vm:
        assert call(vm, name, 300) == result
        assert how(vm, name) == ["restore"]


def test_a_changed_library_is_not_run_from_its_callers_code():
    train("viaPart", "plain")
    shutil.copy("two.jar", "one.jar")
    with pytest.warns(ProfileWarning, match="one.jar has changed"), run() as vm:
        assert (call(vm, "viaPart", 3000), call(vm, "plain")) == (80, RESULTS["plain"])
        assert "restore" not in how(vm, "viaPart") != []
        assert how(vm, "plain") == ["restore"]


def test_a_reordered_class_path_gives_the_other_class():
    train("viaPart", "plain", libraries=["one.jar", "two.jar"])
    with run("two.jar", "one.jar") as vm:
        assert call(vm, "viaPart", 3000) == 80
        assert (how(vm, "viaPart")[0], how(vm, "plain")) == ("compile", ["restore"])
        assert "Part" in vm.method("Restored.viaPart").explain().partition("No saved code is in use")[2].split("\n")[0]


def test_a_class_that_was_verified_is_verified_again_beside_another_library():
    with run() as vm:
        assert (call(vm, "plain", 3000), vm.method("Restored$Cast.name")()) == (RESULTS["plain"], "piece")
    with run(cache.classes([SOURCES / "three" / "Part.java"]), "one.jar") as vm:
        assert (call(vm, "plain"), how(vm, "plain")) == (RESULTS["plain"], ["restore"])
        with pytest.raises(JavaException, match="VerifyError"):
            vm.method("Restored$Cast.name")()


def test_saved_code_does_not_wait_for_the_program_to_load_its_strings():
    with run() as vm:
        via_plugin = vm.method("Restored.viaPlugin")
        assert {via_plugin(n) for n in (25, -1) * 1500} == {23, -3}
    with run() as vm:
        assert call(vm, "viaPlugin", 10) == 23
        assert "Restored$Plugin.applyAsInt(I)I" in {entry.method for entry in vm.code_cache.entries() if entry.restored}
        assert vm.method("Restored.viaPlugin")(-1) == -3


def test_a_new_subclass_invalidates_restored_code_and_keeps_it_from_the_next_run():
    train("viaBase")
    with run() as vm:
        assert (call(vm, "viaBase", 10), how(vm, "viaBase")) == (26, ["restore"])
        vm.method("Restored.useSubclass")()
        assert call(vm, "viaBase", 10) == 27
    with run() as vm:
        vm.method("Restored.useSubclass")()
        assert call(vm, "viaBase", 10) == 27
        assert "restore" not in how(vm, "viaBase")


def test_speculation_is_restored_until_it_has_failed():
    train("guess")
    with run() as vm:
        assert (call(vm, "guess", 10), how(vm, "guess")) == (12, ["restore"])
        assert vm.method("Restored.guess")(-4) == -1
        assert vm.jit.stats().deoptimizations_by_reason == {"untaken-branch": 1}
    with run() as vm:
        call(vm, "guess", 10)
        assert "restore" not in how(vm, "guess")


@pytest.mark.parametrize("is_hooked_first", [True, False])
def test_a_hook_reaches_into_saved_code(is_hooked_first):
    train("inlining")
    with run() as vm:
        if not is_hooked_first:
            assert (call(vm, "inlining", 10), how(vm, "inlining")) == (627, ["restore"])
        vm.hook("Restored.plain", lambda call: 0)
        assert call(vm, "inlining", 3000) == 1
        assert vm.method("Restored.inlining").tier == "optimized"


def test_evicted_code_is_restored_again_when_it_is_hot():
    train("plain")
    with run() as vm:
        call(vm, "plain", 10)
        vm.code_cache.collect(full=True)
        assert vm.method("Restored.plain").tier == "interpreter"
        assert (call(vm, "plain", 3000), how(vm, "plain")) == (RESULTS["plain"], ["restore", "restore"])


@pytest.mark.parametrize(
    "options", [{"max_tier": "baseline"}, {"disabled_passes": ["inline"]}, {"compile_threshold": 500}]
)
def test_other_options_have_an_image_of_their_own(options):
    train("inlining")
    for expected in "compile", "restore":
        with run(jit=JitOptions(background=False, **options)) as vm:
            assert (call(vm, "inlining", 3000), how(vm, "inlining")) == (627, [expected])
            assert vm.method("Restored.inlining").tier == options.get("max_tier", "optimized")
    assert len(images()) == 2


def test_a_policy_that_steers_the_compiler_gets_its_own_code():
    class NoInlining(Policy):
        def inline(self, site):
            return False

    train("inlining")
    before = images()[0].read_bytes()
    with run(policy=NoInlining()) as vm:
        assert (call(vm, "inlining", 3000), how(vm, "inlining")) == (627, ["compile"])
        assert "a policy decides" in vm.method("Restored.inlining").explain()
    assert images()[0].read_bytes() == before


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[int(at * (len(data) - 1))] ^= 0x10
    path.write_bytes(data)


SPOILERS = {
    "cut short": lambda image: os.truncate(image, image.stat().st_size // 2),
    "empty": lambda image: os.truncate(image, 0),
    "key flipped": lambda image: flip(image, 0),
    "code flipped": lambda image: flip(image, 0.8),
    "writable by others": lambda image: image.chmod(0o622),
    "profile deleted": lambda image: os.remove("p"),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_an_image_that_cannot_be_trusted_is_ignored_and_replaced(spoil):
    train("plain")
    spoil(*images())
    train("plain")
    with run() as vm:
        assert (call(vm, "plain", 10), how(vm, "plain")) == (RESULTS["plain"], ["restore"])


def test_an_image_grows_over_runs_and_is_left_alone_without_news():
    jit = JitOptions(background=False, only=["Restored.*"])
    train("plain", jit=jit)
    train("guess", jit=jit)
    (image,) = images()
    before = image.stat().st_ino
    with run(jit=jit) as vm:
        assert [(call(vm, name, 3000), how(vm, name)) for name in ("plain", "guess")] == [
            (626, ["restore"]),
            (12, ["restore"]),
        ]
    assert image.stat().st_ino == before


def test_the_directory_keeps_the_newest_images_within_its_limit():
    Path("cache").mkdir()
    for age, name in enumerate(["image-0000000a", "image-0000000b.77", "image-0000000c", "image-of-a-cat"], start=1):
        with open(f"cache/{name}", "wb") as file:
            file.truncate(400 << 20)
        os.utime(file.name, (time.time() - age, time.time() - age))
    train("plain")
    names = {path.name for path in images()}
    assert len(names) == 4 and "image-0000000c" not in names


def test_nothing_is_kept_without_a_profile_or_a_cache(monkeypatch):
    with VM("app.jar", jit=SYNCHRONOUS) as vm:
        call(vm, "plain", 3000)
    monkeypatch.setenv("TIERUP_CACHE", "")
    train("plain")
    train("plain")
    assert images() == []


@pytest.mark.timeout(60)
def test_a_long_run_writes_its_image_before_it_ends():
    saver = SaverOptions(min_save_period_ms=10, min_methods_to_save=1, save_without_jit_notifications=True)
    with run(saver=saver) as vm:
        call(vm, "plain", 3000)
        while not [image for image in images() if not image.suffix]:
            time.sleep(0.02)


def test_a_run_finds_the_image_of_runs_that_ended_together():
    arguments = ["-Xbatch", "--profile", "p", "-cp", "app.jar", "Restored"]
    command = [sys.executable, "-m", "tierup", "run", *arguments]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert [writer.communicate()[0] for writer in writers] == [b"22500\n"] * 4
    outcome = engines.tierup("--log-jit", *arguments)
    assert outcome.stdout == "22500\n"
    assert "] restore    Restored.limited(I)I reason=saved" in outcome.stderr
    assert len(images()) == 1


def test_a_child_of_a_fork_runs_and_restores_saved_code():
    train("plain", "viaTable")
    with run() as vm:
        call(vm, "plain", 10)
        if not (child := os.fork()):
            seen = [(call(vm, name, 10), how(vm, name)) for name in ("plain", "viaTable")]
            os._exit(seen != [(626, ["restore"]), (5, ["restore"])])
        assert os.waitpid(child, 0)[1] == 0
