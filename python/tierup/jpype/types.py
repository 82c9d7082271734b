"""The names for `from jpype.types import *`."""

from ._classes import JClass
from ._primitives import JBoolean, JByte, JChar, JDouble, JFloat, JInt, JLong, JShort
from ._protocols import JException
from ._references import JArray, JObject, JString

__all__ = [
    "JArray",
    "JBoolean",
    "JByte",
    "JChar",
    "JClass",
    "JDouble",
    "JException",
    "JFloat",
    "JInt",
    "JLong",
    "JObject",
    "JShort",
    "JString",
]
