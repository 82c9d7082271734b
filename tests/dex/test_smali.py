"""The cases in the comments of smali/*.smali, in every tier.

Above a method, `# ARGUMENTS -> RESULT` or `# ARGUMENTS raises TEXT` is a case. Both values are Python expressions.
"""

import re

import pytest

import tierup
from support import dex

SMALI = dex.BUILT / "smali.dex"
EAGER = tierup.JitOptions(background=False, sample_batch=16, warmup_threshold=32, compile_threshold=256)
MODES = {
    "interpreted": {"jit": tierup.JitOptions(enabled=False)},
    "first_use": {"jit": tierup.JitOptions(compile_threshold=0, background=False)},
    "eager": {"jit": EAGER},
    "stress": {"jit": EAGER, "stress": ["gc", "deopt"]},
}
CASES = {
    f"{source.stem}.{name}": re.findall(r"^# (\(.*?\)) (->|raises) (.*)$", comments, re.MULTILINE)
    for source in dex.sources(dex.FOLDERS[SMALI])
    for comments, name in re.findall(r"((?:^# \(.*\n)+)\.method static (\w+)", source.read_text(), re.MULTILINE)
}


@pytest.fixture(scope="module", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def vm(mode):
    with tierup.VM(SMALI, **MODES[mode]) as vm:
        yield vm


@pytest.mark.parametrize("name", CASES)
def test_case(vm, mode, name):
    method = vm.method(name)
    is_refused = "VerifyError" in CASES[name][0][2]
    for _ in range(300 if mode in ("eager", "stress") and not is_refused else 2):
        for arguments, verb, expected in CASES[name]:
            if verb == "->":
                assert method(*eval(arguments)) == eval(expected)
            else:
                with pytest.raises(tierup.JavaException, match=f"^{re.escape(expected)}"):
                    method(*eval(arguments))
    if mode != "interpreted" and not is_refused:
        assert any(event.kind == "compile" and str(method) == str(event.method) for event in vm.jit.events())


def test_a_budget_releases_monitors_that_no_handler_covers(vm):
    outer, inner = (vm.load_class("java.lang.Object")() for _ in range(2))
    with pytest.raises(tierup.BudgetExceeded), vm.budget(seconds=0.1):
        vm.method("Control.spinLocked")(outer, inner)
    holds = vm.load_class("java.lang.Thread").holdsLock
    assert not holds(outer)
    assert not holds(inner)
