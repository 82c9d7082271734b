"""A manifest and a resource table, in the form that both of their encodings are read into."""

from typing import NamedTuple, TypeAlias


class Reference(NamedTuple):
    """Stands for the value of another resource."""

    id: int


Value: TypeAlias = "str | int | float | bool | Reference | list[Value] | None"
"""A file is its path in the APK. `None` stands for what is not read, such as a dimension or a style."""


class Element(NamedTuple):
    name: str
    attributes: dict[str, Value]
    """By their names without a namespace."""
    children: list["Element"]

    def named(self, name: str) -> list["Element"]:
        return [child for child in self.children if child.name == name]


class Resource(NamedTuple):
    type: str
    name: str
    value: Value
    """For the default configuration, or else the first that has one."""
