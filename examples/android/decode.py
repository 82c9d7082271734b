"""Decodes the strings of an obfuscated DEX file by calling the file's own decoder.

`o.Vault.b` unmasks an index and calls `o.Vault.a`. That derives a key in a loop of five million steps, seeded by the
name of its caller, and then uses Android's Base64 and cipher names. Vault.java is the source.
"""

from pathlib import Path

import tierup

# As a disassembler shows them at the call sites.
ARGUMENTS = [0x2A, 0x2B, 0x28, 0x29]

with tierup.VM(Path(__file__).with_name("vault.dex"), deny=["files", "network", "processes"]) as vm:
    decode = vm.method("Lo/Vault;->b(I)Ljava/lang/String;")
    for argument in ARGUMENTS:
        print(f"b({argument:#x}) = {decode(argument)!r}")
