"""What `import _jpype` gives: the base classes, which packages patch to change all of JPype's objects."""

from ._classes import JClass as _JClass
from ._protocols import Array as _JArray
from ._protocols import JException as _JException
from ._protocols import Object as _JObject

__all__ = ["_JArray", "_JClass", "_JException", "_JObject"]


def __getattr__(name: str) -> object:
    raise AttributeError(f"tierup.jpype does not have _jpype.{name}")
