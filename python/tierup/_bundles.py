"""Files that hold several APKs (`.xapk`, `.apks`, `.apkm`) or the modules of one (`.aab`), unpacked into plain APKs.

They become real files, since Java reads resources by path, and apps open their own APK.
"""

import os
import re
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator

from . import _core
from ._errors import FormatError

_MOST_BYTES = 4 << 30
_BASE_NAMES = ("base.apk", "base-master.apk", "universal.apk")
# Where a bundle has what an APK has elsewhere. The rest of a module keeps its path.
_MODULE_FOLDER = re.compile(r"^(dex|manifest|root)/")
_BUNDLE_PROFILES = "BUNDLE-METADATA/com.android.tools.build.profiles/"


def _remove(folder: str, process: int) -> None:
    if os.getpid() == process:  # a forked child shares it
        shutil.rmtree(folder, ignore_errors=True)


class Unpacked:
    """The APKs of one file, the base first. They last until `remove`, or as long as this object."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._folder = tempfile.mkdtemp(prefix="tierup-")
        self.remove = weakref.finalize(self, _remove, self._folder, os.getpid())
        self._allowance = _MOST_BYTES
        try:
            self._archive = _core.Archive(path)
            names = [name for name in dict(self._archive.entries()) if not name.endswith("/")]
            self.apks = list(self._modules(names) if path.lower().endswith(".aab") else self._splits(names))
        except FormatError:
            raise
        except ValueError as error:
            raise FormatError(f"{path}: truncated, damaged or no zip ({error})") from None
        if not self.apks:
            raise FormatError(f"{path}: it holds no APK and no module")

    def _read(self, name: str) -> bytes:
        if (data := self._archive.read(name, self._allowance)) is None:
            raise FormatError(f"{self._path}: it unpacks to more than the limit of {_MOST_BYTES >> 30} GB")
        self._allowance -= len(data)
        return data

    def _target(self, name: str) -> str:
        """Return a new file in the folder, whatever the zip calls it."""
        plain = re.sub(r"[^\w.-]", "_", os.path.basename(name))[-100:]
        is_taken = os.path.exists(os.path.join(self._folder, plain))
        return os.path.join(self._folder, f"{len(os.listdir(self._folder))}-{plain}" if is_taken else plain)

    def _splits(self, names: Iterable[str]) -> Iterator[str]:
        apks = [name for name in names if name.endswith(".apk")]
        # Beside its splits, bundletool has whole APKs for old devices, any one of which would do.
        whole = [name for name in apks if name.startswith("standalones/")]
        chosen = [name for name in apks if name not in whole] or whole[:1]

        def rank(name: str) -> tuple[bool, bool]:
            return os.path.basename(name) not in _BASE_NAMES, "config." in name

        for name in sorted(chosen, key=rank):
            with open(target := self._target(name), "wb") as file:
                file.write(self._read(name))
            yield target

    def _modules(self, names: list[str]) -> Iterator[str]:
        modules = [name.partition("/")[0] for name in names if re.fullmatch(r"[^/]+/manifest/[^/]+\.xml", name)]
        for module in sorted(set(modules), key=lambda module: (module != "base", module)):
            own = [name for name in names if name.startswith(f"{module}/")]
            sources = {_MODULE_FOLDER.sub("", name.removeprefix(f"{module}/")): name for name in own}
            for name in names if module == "base" else ():
                if name.startswith("META-INF/"):
                    sources[name] = name
                elif name.startswith(_BUNDLE_PROFILES):
                    sources[f"assets/dexopt/{name.removeprefix(_BUNDLE_PROFILES)}"] = name
            with zipfile.ZipFile(target := self._target(f"{module}.apk"), "w") as apk:
                # A JAR's manifest lists digests by the old paths.
                for name in sorted(sources.keys() - {"META-INF/MANIFEST.MF"}):
                    apk.writestr(name, self._read(sources[name]))
            yield target
