"""An app bundle's manifest and resource table, which are the protocol buffers of aapt2's `Resources.proto`.

No package has that schema, so fields go by their numbers.
"""

import struct

from .values import Element, Reference, Resource, Value

try:
    from google.protobuf import empty_pb2, unknown_fields
except ImportError as error:
    raise ImportError(f"reading an app bundle's manifest or resources needs tierup[android] ({error})") from error


class _Message:
    def __init__(self, data: bytes) -> None:
        fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data))
        self._fields = [(field.field_number, field.data) for field in fields]

    def has(self, number: int) -> bool:
        return any(own == number for own, _ in self._fields)

    def all(self, number: int) -> list["_Message"]:
        return [_Message(data) for own, data in self._fields if own == number]

    def one(self, number: int) -> "_Message":
        return _Message(dict(self._fields).get(number, b""))

    def text(self, number: int) -> str:
        return str(dict(self._fields).get(number, b""), "utf-8", "surrogatepass")

    def number(self, number: int) -> int:
        return int(dict(self._fields).get(number, 0))

    @property
    def is_empty(self) -> bool:
        return not self._fields


def _primitive(primitive: _Message) -> Value:
    float_value, boolean, integers = 3, 8, (6, 7, 9, 10, 11, 12)
    if primitive.has(boolean):
        return primitive.number(boolean) != 0
    for field in filter(primitive.has, (float_value, *integers)):
        bits = (primitive.number(field) & 0xFFFF_FFFF).to_bytes(4, "little")
        number: int | float = struct.unpack("<f" if field == float_value else "<i", bits)[0]
        return number
    return None


def _item(item: _Message) -> Value:
    reference, primitive, texts = 1, 7, (2, 3, 4, 5)  # a plain, a raw or a styled string, or a file
    if item.has(reference):
        id = item.one(reference).number(2)
        return Reference(id) if id else None
    for field in filter(item.has, texts):
        return item.one(field).text(1)
    return _primitive(item.one(primitive))


def _element(node: _Message) -> Element:
    element, name, attributes, children = node.one(1), 3, 4, 5
    source, compiled = 3, 6
    values = {
        attribute.text(2): _item(attribute.one(compiled)) if attribute.has(compiled) else attribute.text(source)
        for attribute in element.all(attributes)
    }
    return Element(element.text(name), values, [_element(child) for child in element.all(children) if child.has(1)])


def manifest(data: bytes) -> Element:
    return _element(_Message(data))


def _entry_value(entry: _Message) -> Value:
    configurations, item, compound, array = 6, 4, 5, 4
    # The default configuration is the one with no field.
    chosen = min(entry.all(configurations), key=lambda it: not it.one(1).is_empty, default=_Message(b""))
    value = chosen.one(2)
    if value.has(compound):
        return [_item(element.one(3)) for element in value.one(compound).one(array).all(1)]
    return _item(value.one(item))


def resources(data: bytes) -> dict[int, Resource]:
    found = {}
    # A package, a type and an entry each have an id, a name and their parts, in that order.
    for package in _Message(data).all(2):
        for type in package.all(3):
            for entry in type.all(3):
                id = package.one(1).number(1) << 24 | type.one(1).number(1) << 16 | entry.one(1).number(1)
                found[id] = Resource(type.text(2), entry.text(2), _entry_value(entry))
    return found
