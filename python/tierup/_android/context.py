"""The framework's classes through which an app sees itself, as the Python classes of stubs.

Their methods have Java's names. One that is not here throws as any absent method does, and none makes up a value.
"""

from __future__ import annotations

from functools import cached_property, reduce

from .._errors import JavaException
from .app import App
from .values import Reference, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar, Self

_GET_SIGNATURES = 0x40
_GET_META_DATA = 0x80
_GET_SIGNING_CERTIFICATES = 0x800_0000


class BuiltIn:
    JAVA_NAME: ClassVar[str]
    FIELDS: ClassVar[dict[str, str]] = {}
    IS_INTERFACE: ClassVar[bool] = False
    HAS_JAVA_CONSTRUCTOR: ClassVar[bool] = False


class Signature(BuiltIn):
    JAVA_NAME = "android.content.pm.Signature"
    HAS_JAVA_CONSTRUCTOR = True

    def __init__(self, certificate: Any) -> None:
        self._certificate = bytes.fromhex(certificate) if isinstance(certificate, str) else bytes(certificate)

    def toByteArray(self) -> bytes:
        return self._certificate

    def toCharsString(self) -> str:
        return self._certificate.hex()

    def toChars(self) -> list[str]:
        return list(self._certificate.hex())

    def equals(self, other: object) -> bool:
        return isinstance(other, Signature) and other._certificate == self._certificate

    def hashCode(self) -> int:
        """As `Arrays.hashCode`. Apps use it as a key."""
        signed_bytes = memoryview(self._certificate).cast("b")
        hashed = reduce(lambda hashed, byte: (31 * hashed + byte) % 2**32, signed_bytes, 1)
        return (hashed + 2**31) % 2**32 - 2**31


class SigningInfo(BuiltIn):
    JAVA_NAME = "android.content.pm.SigningInfo"

    def __init__(self, app: App) -> None:
        self._original, self._current = app.base.certificates

    def getApkContentsSigners(self) -> list[Signature]:
        return list(map(Signature, self._current))

    def getSigningCertificateHistory(self) -> list[Signature] | None:
        return (
            None if self.hasMultipleSigners() else list(map(Signature, dict.fromkeys(self._original + self._current)))
        )

    def hasMultipleSigners(self) -> bool:
        return len(self._current) > 1

    def hasPastSigningCertificates(self) -> bool:
        return self._original != self._current


def _typed_getter(kind: type, absent: object) -> Callable[..., Any]:
    def get(self: Bundle, key: str, default: object = absent) -> object:
        value = self.get(key)
        return value if isinstance(value, kind) and isinstance(value, bool) == (kind is bool) else default

    return get


class Bundle(BuiltIn):
    JAVA_NAME = "android.os.Bundle"
    HAS_JAVA_CONSTRUCTOR = True

    def __init__(self, other: object = None) -> None:
        self._values: dict[str, object] = dict(other._values) if isinstance(other, Bundle) else {}

    def get(self, key: str) -> object:
        return self._values.get(key)

    def _put(self, key: str, value: object) -> None:
        self._values[key] = value

    getString = getCharSequence = _typed_getter(str, None)
    getInt = _typed_getter(int, 0)
    getFloat = _typed_getter(float, 0.0)
    getBoolean = _typed_getter(bool, False)
    putString = putInt = putFloat = putBoolean = _put

    def containsKey(self, key: str) -> bool:
        return key in self._values

    def keySet(self) -> set[str]:
        return set(self._values)

    def size(self) -> int:
        return len(self._values)

    def isEmpty(self) -> bool:
        return not self._values


class ApplicationInfo(BuiltIn):
    JAVA_NAME = "android.content.pm.ApplicationInfo"
    FIELDS: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("packageName", "sourceDir", "publicSourceDir"), "java.lang.String"),
        **dict.fromkeys(("minSdkVersion", "targetSdkVersion"), "int"),
        "metaData": Bundle.JAVA_NAME,
    }

    def __init__(self, context: Context, flags: int) -> None:
        app = context._app
        self.packageName = app.package
        self.sourceDir = self.publicSourceDir = app.base.path
        self.minSdkVersion = app.attribute("uses-sdk", "minSdkVersion") or 1
        self.targetSdkVersion = app.attribute("uses-sdk", "targetSdkVersion") or self.minSdkVersion
        self.metaData = None
        if flags & _GET_META_DATA and (values := app.meta_data()):
            self.metaData = context._new_bundle()
            setters: dict[type, str] = {bool: "putBoolean", int: "putInt", float: "putFloat"}
            for key, value in values.items():
                getattr(self.metaData, setters.get(type(value), "putString"))(key, value)


class PackageInfo(BuiltIn):
    JAVA_NAME = "android.content.pm.PackageInfo"
    FIELDS: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("packageName", "versionName"), "java.lang.String"),
        "versionCode": "int",
        "applicationInfo": ApplicationInfo.JAVA_NAME,
        "signatures": f"{Signature.JAVA_NAME}[]",
        "signingInfo": SigningInfo.JAVA_NAME,
    }

    def __init__(self, context: Context, flags: int) -> None:
        app = self._app = context._app
        self.packageName = app.package
        self.versionName = app.attribute("manifest", "versionName")
        self.versionCode = app.attribute("manifest", "versionCode") or 0
        self.applicationInfo = ApplicationInfo(context, flags)
        self.signatures = list(map(Signature, app.base.certificates.original)) if flags & _GET_SIGNATURES else None
        self.signingInfo = SigningInfo(app) if flags & _GET_SIGNING_CERTIFICATES else None

    def getLongVersionCode(self) -> int:
        major: Any = self._app.attribute("manifest", "versionCodeMajor") or 0
        minor: Any = self.versionCode
        return int(major << 32 | minor % 2**32)


class PackageManager(BuiltIn):
    """It knows of no other package."""

    JAVA_NAME = "android.content.pm.PackageManager"

    def __init__(self, context: Context) -> None:
        self._context = context

    def _check(self, package: str) -> None:
        if package != self._context.getPackageName():
            raise JavaException(f"{self.JAVA_NAME}$NameNotFoundException", package)

    def getPackageInfo(self, package: str, flags: int) -> PackageInfo:
        self._check(package)
        return PackageInfo(self._context, flags)

    def getApplicationInfo(self, package: str, flags: int) -> ApplicationInfo:
        self._check(package)
        return ApplicationInfo(self._context, flags)


class AssetManager(BuiltIn):
    JAVA_NAME = "android.content.res.AssetManager"

    def __init__(self, context: Context) -> None:
        self._context = context

    def open(self, name: str, _mode: int = 0) -> Any:
        return self._context._open(f"assets/{name}", name)

    def list(self, folder: str) -> Any:
        return self._context._app.folder(f"assets/{folder}".rstrip("/"))


class Resources(BuiltIn):
    """Values are those of the default configuration."""

    JAVA_NAME = "android.content.res.Resources"

    def __init__(self, context: Context) -> None:
        self._context = context

    def _value(self, id: int, kind: type | tuple[type, ...], what: str) -> Any:
        value = self._context._app.resolve(Reference(id))
        if not isinstance(value, kind):
            raise JavaException(f"{self.JAVA_NAME}$NotFoundException", f"{what} resource ID #{id % 2**32:#x}")
        return value

    def _items(self, id: int) -> list[Value]:
        return list(map(self._context._app.resolve, self._value(id, list, "Array")))

    def getString(self, id: int, arguments: object = None) -> str:
        text: str = self._value(id, str, "String")
        return text if arguments is None else self._context._java("java.lang.String").format(text, arguments)

    def getText(self, id: int) -> str:
        return self.getString(id)

    def getInteger(self, id: int) -> int:
        return int(self._value(id, int, "Integer"))

    def getBoolean(self, id: int) -> bool:
        return bool(self._value(id, int, "Boolean"))

    getStringArray = getIntArray = _items

    def openRawResource(self, id: int) -> Any:
        path = self._value(id, str, "File")
        return self._context._open(path, path)

    def getIdentifier(self, name: str, type: str | None, package: str | None) -> int:
        """The name may be `package:type/name`. As on a device, an unknown one gives 0."""
        given_package, _, rest = name.rpartition(":")
        given_type, _, name = rest.rpartition("/")
        app = self._context._app
        if (given_package or package) != app.package:
            return 0
        return next((id for id, it in app.resources.items() if (it.type, it.name) == (given_type or type, name)), 0)

    def getAssets(self) -> AssetManager:
        return self._context.getAssets()


class SharedPreferences(BuiltIn):
    """They start empty, and last as long as the VM."""

    JAVA_NAME = "android.content.SharedPreferences"
    IS_INTERFACE = True

    def __init__(self, context: Context) -> None:
        self._context = context
        self._values: dict[str, object] = {}

    def _get(self, key: str, default: object) -> object:
        return self._values.get(key, default)

    getString = getStringSet = getInt = getLong = getFloat = getBoolean = _get

    def getAll(self) -> dict[str, object]:
        return dict(self._values)

    def contains(self, key: str) -> bool:
        return key in self._values

    def edit(self) -> Editor:
        return Editor(self)


class Editor(BuiltIn):
    JAVA_NAME = f"{SharedPreferences.JAVA_NAME}$Editor"
    IS_INTERFACE = True

    def __init__(self, preferences: SharedPreferences) -> None:
        self._preferences = preferences
        self._changes: dict[str, object] = {}
        self._clears = False

    def _put(self, key: str, value: object = None) -> Self:
        self._changes[key] = value
        return self

    putString = putStringSet = putInt = putBoolean = remove = _put

    # `getAll` must give back the same boxes.
    def putLong(self, key: str, value: int) -> Self:
        return self._put(key, self._preferences._context._java("java.lang.Long").valueOf(value))

    def putFloat(self, key: str, value: float) -> Self:
        return self._put(key, self._preferences._context._java("java.lang.Float").valueOf(value))

    def clear(self) -> Self:
        self._clears = True
        return self

    def commit(self) -> bool:
        values = ({} if self._clears else self._preferences._values) | self._changes
        self._preferences._values = {key: value for key, value in values.items() if value is not None}
        self._changes, self._clears = {}, False
        return True

    apply = commit


class Context(BuiltIn):
    """`java` gives a Java class by its name, and `new_bundle` a `Bundle`, which may be the real framework's."""

    JAVA_NAME = "android.content.Context"

    def __init__(
        self, classpath: Callable[[], tuple[str, ...]], java: Callable[[str], Any], new_bundle: Callable[[], Any]
    ) -> None:
        self._classpath = classpath
        self._java = java
        self._new_bundle = new_bundle
        self._apps: dict[tuple[str, ...], App] = {}
        self._preferences: dict[str, SharedPreferences] = {}

    @property
    def _app(self) -> App:
        """The class path can grow."""
        if (classpath := self._classpath()) not in self._apps:
            self._apps = {classpath: App(classpath)}
        return self._apps[classpath]

    def _open(self, path: str, name: str) -> Any:
        if (data := self._app.file(path)) is None:
            raise JavaException("java.io.FileNotFoundException", name)
        return self._java("java.io.ByteArrayInputStream")(data)

    @cached_property
    def _resources(self) -> Resources:
        return Resources(self)

    def getPackageName(self) -> str:
        return self._app.package

    def getPackageCodePath(self) -> str:
        return self._app.base.path

    getPackageResourcePath = getPackageCodePath

    def getApplicationContext(self) -> Self:
        return self

    def getApplicationInfo(self) -> ApplicationInfo:
        return ApplicationInfo(self, 0)

    def getPackageManager(self) -> PackageManager:
        return PackageManager(self)

    def getAssets(self) -> AssetManager:
        return AssetManager(self)

    def getResources(self) -> Resources:
        return self._resources

    def getString(self, id: int, arguments: object = None) -> str:
        return self._resources.getString(id, arguments)

    getText = getString

    def getSharedPreferences(self, name: str, _mode: int) -> SharedPreferences:
        return self._preferences.setdefault(name, SharedPreferences(self))

    def getClassLoader(self) -> Any:
        return self._java("java.lang.ClassLoader").getSystemClassLoader()

    def __repr__(self) -> str:
        return f"<Context of {list(self._classpath())}>"


BY_JAVA_NAME = {cls.JAVA_NAME: cls for cls in BuiltIn.__subclasses__()}
