"""The committed DEX files, and the record of which sources each was built from. `scripts/rebuild-dex` makes both."""

import hashlib
import json
import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
BUILT = ROOT / "tests/dex/built"
RECORD = BUILT / "sources.json"

# D8 3.3 turns a reference to a private interface method into code that no verifier accepts, and stops at a record
# of the class library.
NOT_DESUGARED = {"CallSites", "Sockets"}
# Cases whose output shows the classes that desugaring makes, and the lines that HotSpot prints for those.
SHOW_DESUGARING = {"Lambdas", "Management", "Serialization", "StackTraces", "ThreadLifecycle"}
DESUGARED_OUTPUT = BUILT / "desugared-output.json"

LAYER = ROOT / "rust/natives/android/layer.dex"
# Each file that is built from a folder of its own, and that folder.
FOLDERS = {
    LAYER: LAYER.parent / "src",
    BUILT / "app.dex": ROOT / "tests/dex/app",
    BUILT / "manual.dex": ROOT / "tests/manual/app",
    BUILT / "plugin.dex": ROOT / "tests/dex/plugin",
    BUILT / "smali.dex": ROOT / "tests/dex/smali",
    ROOT / "examples/android/vault.dex": ROOT / "examples/android",
}

AS_WRITTEN = ["--no-desugaring", "--min-api", "28"]
DESUGARED = ["--min-api", "28"]


def d8(options, output, classes):
    subprocess.run([*shlex.split(os.environ["D8"]), *options, "--output", output, *classes], check=True)


def sources(folder):
    return sorted([*folder.rglob("*.java"), *folder.rglob("*.smali")])


def digest(*files):
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def record():
    """Return the digest of the sources of each built file, and of each corpus case, by name."""
    return json.loads(RECORD.read_text()) if RECORD.exists() else {}
