"""The IR after each pass, and annotated machine code."""

import re
from pathlib import Path

import pytest

import tierup
from support import debugged
from support.subjects import ENOUGH_TO_GUESS, call
from tierup._core import PASSES


@pytest.fixture
def vm():
    options = tierup.JitOptions(warmup_threshold=0, compile_threshold=30_000, background=False, only=["debugged.*"])
    with tierup.VM(debugged.classes(), jit=options) as vm:
        yield vm


def warm(vm, name, *arguments):
    method = vm.method(f"debugged.Debugged.{name}")
    call(method, ENOUGH_TO_GUESS, *arguments)
    return method


def test_a_pass_shows_in_the_graph_after_it_and_not_before(vm):
    wrapped, summed = warm(vm, "wrapped", 3), warm(vm, "sum", list(range(200)))
    assert "NewArray" in wrapped.disassemble("ir", after="simplify")
    assert "NewArray" not in wrapped.disassemble("ir", after="escape")
    assert "Vector" not in summed.disassemble("ir", after="polls")
    assert "Vector" in summed.disassemble("ir", after="vectorize")
    assert summed.disassemble("ir", after="align") == summed.disassemble("ir")


def test_every_pass_has_a_graph_even_where_it_has_no_work(vm):
    wrapped = warm(vm, "wrapped", 3)
    vm.jit.options = vm.jit.options.replace(disabled_passes=["escape"])
    for name in "build", "simplify", "loops", *PASSES:
        assert "NewArray" in wrapped.disassemble("ir", after=name)
    assert vm.code_cache.entries() == []


def test_a_wrong_pass_is_refused(vm):
    scale = vm.method("debugged.Debugged.scale")
    with pytest.raises(ValueError, match=r"after must be one of build, .*, escape, .*, not 'scape'"):
        scale.disassemble("ir", after="scape")
    with pytest.raises(ValueError, match="stage must be 'ir', not 'native'"):
        scale.disassemble("native", after="escape")


@pytest.mark.parametrize("is_installed", [False, True])
def test_machine_code_names_its_sources_guards_and_callees(vm, is_installed):
    method = vm.method("debugged.Debugged.callsFirst")
    for other in "text", 5, 2.5, [1], vm.load_class("java.lang.Object")():
        call(method, ENOUGH_TO_GUESS, [4], other)
    vm.jit.options = vm.jit.options.replace(disabled_passes=["method-tests", "receiver-tests"])
    assert not is_installed or method.compile()
    listing = method.disassemble("native")
    inlined = (
        f"; debugged.Debugged.first([I)I (Debugged.java:{debugged.line('first')})\n"
        f";   inlined in {method} (Debugged.java:{debugged.line('callsFirst')})\n"
    )
    assert inlined in listing
    assert re.search(r"call .*; call java.lang.Object.hashCode\(\)I, by dispatch; safepoint", listing)
    assert re.search(r"; safepoint poll\n", listing)
    assert re.search(r"; runtime: entry-poll; safepoint, references in \[rsp \+ 0x\w+\], \[rsp \+ 0x\w+\]\n", listing)
    for reason in "null-check", "bounds-check":
        target = re.search(rf" j\w+ 0x(\w+) +; guard: {reason}\n", listing)[1]
        exit_code = listing.partition(f" {target}  ")[2]
        assert re.search(r"call .*?; (\w+)", exit_code)[1] == "deoptimize"


def test_a_direct_call_names_its_callee(vm):
    method = warm(vm, "callsFirst", [4], "text")
    with vm.method("debugged.Debugged.first").pinned():
        assert re.search(r"call .*; call debugged.Debugged.first\(\[I\)I; safepoint", method.disassemble("native"))


def test_every_jump_leads_to_an_instruction_despite_a_jump_table(vm):
    choose = vm.method("debugged.Debugged.choose")
    assert choose.compile("baseline")
    listing = choose.disassemble("native")
    targets = re.findall(r"  (?:j\w+|case \d+:) 0x(\w+)", listing)
    assert len(re.findall("  case ", listing)) >= 5
    assert set(targets) <= set(re.findall(r"^ *(\w+)  (?!db|case)", listing, re.MULTILINE))


def test_code_that_profiles_names_its_helpers(vm):
    vm.jit.options = vm.jit.options.replace(baseline_threshold=256)
    method = vm.method("debugged.Debugged.callsFirst")
    assert method.compile("baseline")
    listing = method.disassemble("native")
    assert "leaf call record_call" in listing
    assert "runtime: hotness" in listing


@pytest.mark.skipif(" avx2 " not in Path("/proc/cpuinfo").read_text(), reason="routines are for AVX2")
def test_a_vector_routine_is_decoded_after_the_methods_constants(vm):
    listing = warm(vm, "sum", list(range(200))).disassemble("native")
    target = re.search(r"call 0x(\w+) +; call a vector loop", listing)[1]
    assert re.search(rf"(?s) {target}  mov .* vpaddd ymm.*  ret\n$", listing), listing
