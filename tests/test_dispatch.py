"""The interpreter's handlers must jump to one another. A call instead would grow the stack without bound."""

import re
import subprocess

from tierup import _core


def test_every_handler_ends_in_a_jump():
    symbols = subprocess.run(["nm", "-nC", _core.__file__], capture_output=True, text=True, check=True).stdout
    starts = [
        int(line.split()[0], 16)
        for line in symbols.splitlines()
        if "interpreter::dispatch::" in line and " t " in line.lower()
    ]
    span = [f"--start-address={starts[0]}", f"--stop-address={starts[-1] + 4096}"]
    listing = subprocess.run(
        ["objdump", "-dC", *span, _core.__file__], capture_output=True, text=True, check=True
    ).stdout
    handlers = dict(
        re.findall(r"<tierup_vm::interpreter::dispatch::([A-Z]\w*|call_compiled)>:\n(.*?)\n\n", listing, re.DOTALL)
    )

    assert len(handlers) > 100
    # Calls into other crates go through an address that is relative to the instruction pointer.
    assert [name for name, code in handlers.items() if re.search(r"call +\*(?!.*%rip)", code)] == []
