"""What gdb and perf see with `debug_info`."""

import ctypes
import os
import re
import struct
import subprocess
import sys
import textwrap

import pytest

import tierup
from support import debugged, engines, subjects
from support.maps import mapping_at
from tierup import _core

# `stop()` hands over to gdb. The callback does so with `outer`, `inlined` and `apart` on the stack.
PREAMBLE = """
import os, signal, sys, tierup

def stop():
    signal.raise_signal(signal.SIGTRAP)
    return 0

def method(name):
    return vm.method("debugged.Debugged." + name)

options = tierup.JitOptions(
    debug_info=True, background=False, warmup_threshold=0, compile_threshold=30_000, only=["debugged.*"]
)
vm = tierup.VM(sys.argv[1], jit=options)
origin = vm.load_class("debugged.Debugged").origin
action = lambda: 0
callback = lambda: action()
for _ in range(100):
    method("outer")(origin, callback)
with method("apart").pinned():
    assert method("outer").compile()
assert method("apart").compile("baseline")
"""
STOP_INSIDE = "action = stop; method('outer')(origin, callback)"
PYTHON_FRAME = "_PyEval_EvalFrameDefault"


@pytest.fixture(autouse=True)
def dumps(tmp_path, monkeypatch):
    monkeypatch.setenv("JITDUMPDIR", str(tmp_path))
    return tmp_path


def gdb(program, *commands, with_variables=False):
    """Run a program up to its first stop, then the commands, and return all that gdb and the program printed."""
    options = ["-iex", "set debuginfod enabled off", "-iex", "set auto-load off"]
    options += [word for command in ("set width 0", "run", *commands) for word in ("-ex", command)]
    python = [
        sys.executable,
        "-c",
        PREAMBLE + textwrap.dedent(program),
        debugged.classes(with_variables=with_variables),
    ]
    command = ["gdb", "-nx", "-batch", *options, "--args", *python]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=240)
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def java_frames(output):
    frames = re.findall(r"^#\d+ .*debugged\.Debugged\.(\w+) \(.*\) at debugged/Debugged\.java:(\d+)$", output, re.M)
    return [(name, int(line)) for name, line in frames]


def at(*names):
    return [(name, debugged.line(name)) for name in names]


def test_a_backtrace_goes_through_compiled_and_inlined_frames_into_pythons():
    output = gdb(STOP_INSIDE, "backtrace")
    assert java_frames(output) == at("apart", "inlined", "outer"), output
    # A frame that is inlined has no address of its own.
    assert re.search(r"^#\d+ +debugged\.Debugged\.outer ", output, re.M)
    assert PYTHON_FRAME in output.partition("Debugged.outer")[2]
    assert "Backtrace stopped" not in output


def test_a_backtrace_goes_past_a_frame_that_waits_to_deoptimize():
    program = "action = lambda: method('apart').deoptimize() or stop(); method('outer')(origin, callback)"
    output = gdb(program, "backtrace")
    assert java_frames(output) == at("inlined", "outer"), output
    assert "redirect_stub" in output
    assert PYTHON_FRAME in output.partition("Debugged.outer")[2]


def test_library_code_which_has_no_lines_borrows_none():
    program = """
        vm.jit.options = options.replace(only=[])
        for _ in range(100):
            method("measure")("four")
        assert method("measure").compile()
        stop()
        method("measure")("four")
    """
    output = gdb(program, "break java.lang.String.length", "continue", "backtrace")
    assert re.search(r"^#0 .*java.lang.String.length \(this=[^)]*\)$", output, re.M), output
    assert java_frames(output) == at("measure")


def test_an_object_prints_by_its_fields():
    origin = "'debugged.Debugged.origin'"
    output = gdb(
        "stop()",
        f"print *{origin}",
        f"print *{origin}->marks",
        f"print {origin}->label->value->elements",
        "set $object = 'debugged.Debugged.anything'",
        'eval "print ((class_%d *) $object)->weight", $object->_class',
    )
    fields = ["kind = 2", "debugged.Debugged$Base.kind = 1", "x = 3", f"serial = {1 << 40}", "weight = 1.5"]
    for text in *fields, "isSeen = true", "u'q'", "length = 3, elements = {7, 8, 9}", '$3 = "origin"', "$4 = 1.5":
        assert text in output, output


@pytest.mark.parametrize(("with_variables", "point"), [(True, "point"), (False, "arg0")])
def test_a_waiting_frame_has_its_variables(with_variables, point):
    commands = ["frame function debugged.Debugged.apart", "up 2", f"print {point}->x", "info locals"]
    output = gdb(STOP_INSIDE, *commands, with_variables=with_variables)
    assert "$1 = 3" in output, output
    assert ("doubled = 6" in output) == with_variables


def test_breakpoints_by_name_and_line_and_code_that_is_freed_under_them():
    program = """
        stop()
        assert method("scale").compile() and method("first").compile("baseline")
        print("scaled", method("scale")(4, 2.5), method("first")([6]), flush=True)
        vm.code_cache.collect(full=True)
        assert all(method(name).compile("baseline") for name in ("outer", "inlined", "apart", "measure"))
        print("afterwards", method("outer")(origin, callback), method("measure")("four"), flush=True)
    """
    breaks = [
        "set breakpoint pending on",
        "break debugged.Debugged.scale",
        f"break Debugged.java:{debugged.line('first')}",
    ]
    output = gdb(program, *breaks, "continue", "continue", "continue", with_variables=True)
    assert "debugged.Debugged.scale (count=4, factor=2.5) at debugged/Debugged.java" in output, output
    assert re.search(r"Breakpoint 2, .*debugged.Debugged.first \(", output), output
    assert "scaled 10.0 6\n" in output
    assert "afterwards 10 4\n" in output
    assert "exited normally" in output


def test_every_instruction_unwinds():
    """The steps lead through the prologue, a vector routine if there is one, the epilogue and the stub."""
    program = """
        values = list(range(200))
        for _ in range(100):
            method("sum")(values)
        assert method("sum").compile()
        stop()
        method("sum")(values)
    """
    steps = ["stepi", "echo step\\n", "backtrace 40"] * 300
    output = gdb(program, "break *'debugged.Debugged.sum'", "continue", *steps)
    traces = [trace for trace in output.split("step\n")[1:] if re.match(r"#0 .*(Debugged.sum|call_compiled)", trace)]
    assert len(traces) > 30, output
    assert "call_compiled" in traces[-1].splitlines()[0]
    for trace in traces:
        assert PYTHON_FRAME in trace, trace


def test_the_option_can_be_switched_on_later_and_a_child_has_its_own():
    program = f"""
        vm.jit.options = options.replace(debug_info=False)
        assert method("apart").compile("baseline")
        vm.jit.options = options
        stop()
        if os.fork() == 0:
            {STOP_INSIDE}
            os._exit(0)
    """
    output = gdb(program, "set follow-fork-mode child", "continue", "backtrace")
    assert java_frames(output) == at("apart", "inlined", "outer"), output


class Entry(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("next", "previous", "file", "size")]


def files_for_gdb():
    """Return the files in this process's list, as gdb would read them."""
    address = (ctypes.c_size_t * 3).in_dll(ctypes.CDLL(_core.__file__), "__jit_debug_descriptor")[2]
    files = []
    while address:
        entry = Entry.from_address(address)
        files.append(ctypes.string_at(entry.file, entry.size))
        address = entry.next
    return files


def is_listed(name):
    return any(name.encode() in file for file in files_for_gdb())


def test_entries_go_with_their_code_and_their_vm(start):
    vm = start(debug_info=True, only=["Many*"])
    assert all(vm.method(f"Many.m{number}").compile("baseline") for number in range(200))
    assert len(files_for_gdb()) < 150
    vm.method("Many.m7").deoptimize()
    vm.code_cache.collect()
    assert [number for number in range(200) if not is_listed(f"Many.m{number}(")] == [7]

    other = start(debug_info=True)
    assert other.method("Subject.add").compile()
    vm.close()
    assert (is_listed("Many.m8("), is_listed("Subject.add(")) == (False, True)
    other.jit.options = other.jit.options.replace(debug_info=False)
    assert files_for_gdb() == []


def test_code_can_take_breakpoints_only_while_the_option_is_on(vm):
    assert vm.method("Subject.add").compile()
    [entry] = vm.code_cache.entries()
    for is_on, permissions in (True, "rwxs"), (False, "r-xs"):
        vm.jit.options = vm.jit.options.replace(debug_info=is_on)
        assert mapping_at(entry.address).permissions == permissions


def test_a_type_goes_with_its_class(start):
    vm = start(debug_info=True)
    url = vm.load_class("java.net.URL")(debugged.classes().as_uri() + "/")
    loader = vm.load_class("java.net.URLClassLoader")([url], None)
    loader.loadClass("debugged.Debugged$Base")
    assert is_listed("debugged.Debugged$Base")
    del loader
    vm.gc()
    vm.gc()
    assert not is_listed("debugged.Debugged$Base")
    assert is_listed("java.net.URLClassLoader")


def test_nothing_is_written_unless_asked(start, dumps):
    assert start().method("Subject.add").compile()
    assert (files_for_gdb(), list(dumps.iterdir())) == ([], [])


def read_jitdump(path):
    """Return the address, the code and the set of source lines for each name."""
    data = path.read_bytes()
    magic, _version, position, _machine, _padding, pid = struct.unpack_from("6I", data)
    assert (magic, path.name) == (0x4A695444, f"jit-{pid}.dump")
    methods = {}
    while position < len(data):
        kind, size = struct.unpack_from("2I", data, position)
        record = data[position + 16 : position + size]
        position += size
        if kind == 2:
            lines = {
                (file, int.from_bytes(line, "little"))
                for line, file in re.findall(rb"(?s).{8}(.{4}).{4}(.*?)\0", record[16:])
            }
        else:
            name, _, code = record[40:].partition(b"\0")
            methods[name.decode()] = struct.unpack_from("Q", record, 16)[0], code, lines
    return methods


def test_the_jitdump_has_code_and_lines_and_a_child_writes_its_own(dumps):
    with tierup.VM(debugged.classes(), jit=tierup.JitOptions(debug_info=True, only=["debugged.*"])) as vm:
        assert vm.method("debugged.Debugged.scale").compile()
        [entry] = vm.code_cache.entries()
        if (child := os.fork()) == 0:
            try:
                vm.method("debugged.Debugged.first").compile()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        lines = {(b"debugged/Debugged.java", debugged.line("scale"))}
        scale = entry.address, ctypes.string_at(entry.address, entry.size), lines
    assert read_jitdump(dumps / f"jit-{os.getpid()}.dump") == {entry.method: scale}
    childs = read_jitdump(dumps / f"jit-{child}.dump")
    assert (childs[entry.method], len(childs)) == (scale, 2)


def test_a_folder_that_cannot_be_written_is_named(start, dumps, monkeypatch):
    monkeypatch.setenv("JITDUMPDIR", str(dumps / "missing"))
    with pytest.raises(tierup.Error, match=r"missing/jit-\d+\.dump: .*JITDUMPDIR"):
        start(debug_info=True)
    vm = start()
    with pytest.raises(OSError, match="JITDUMPDIR"):
        vm.jit.options = vm.jit.options.replace(debug_info=True)
    assert not vm.jit.options.debug_info


def test_the_launchers_flag(dumps):
    classes = engines.join(subjects.classpath())
    assert engines.tierup("-Xjitdebuginfo", "-Xjitbackground:false", "-cp", classes, "Subject").status == 0
    [dump] = dumps.iterdir()
    assert any(name.startswith("Subject.loop(I)I [osr ") for name in read_jitdump(dump))
