"""Profiles of every format. Reading one raises only `ProfileError`, and what is read can be shown and written."""

import sys
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tierup._profile"]):
    from tierup import ProfileError
    from tierup._profile import Profile, containers, formats, native
    from tierup._profile.data import Dropped

APP = Path(__file__).parent.parent / "tests/profiles/app"
RULES = b"""\
Lapp/Main;
HSLapp/Main;->measure(Lapp/Shape;)I+Lapp/Square;
HPLapp/Main;->mixed(Lapp/Shape;Ljava/lang/Object;I)I+]Lapp/Shape;megamorphic_types]Ljava/lang/Object;missing_types
SLapp/**;->a*(**)**
"""


class Stored:
    """Stands in for zlib's inflater, whose checksum would hide every change from the parsers behind it."""

    eof, unused_data = True, b""

    def decompress(self, data: bytes, limit: int) -> bytes:
        return data[:limit]


def exercise(data: bytes) -> None:
    if data.startswith(native.MAGIC):  # the core inflates this format, and has no stand-in
        first_line, newline, body = data.partition(b"\n")
        data = first_line + newline + deflate(body)
    for classpath in (), app:
        with suppress(ProfileError):
            profile = Profile._of(formats.decode(data, "input"), classpath)
            profile.dump()
            (profile | profile)._encode(list(formats.ProfileFormat)[len(data) % len(formats.ProfileFormat)], Dropped())


with tempfile.TemporaryDirectory() as scratch:
    with zipfile.ZipFile(apk := Path(scratch, "app.apk"), "w") as archive:
        for name in "classes.dex", "classes2.dex":
            archive.write(APP / name, name)
    app = containers.open_all(apk)
    deflate = zlib.compress
    zlib.compress = lambda data, level=0: data
    zlib.decompressobj = Stored
    sample = Profile._of(formats.decode(RULES, "rules"), app)
    for format in formats.ProfileFormat:
        Path(sys.argv[1], format).write_bytes(sample._encode(format, Dropped()))
    Path(sys.argv[1], "rules").write_bytes(RULES)
    atheris.Setup(sys.argv, exercise)
    atheris.Fuzz()
