"""Puts into mutable arguments what Java wrote to its copies of them.

The core says what each container held before the call and what its copy holds after it. An element that Java kept is
the same Python object in both. Only the difference is written, so what Python did to it meanwhile stays.
"""

from __future__ import annotations

from collections.abc import MutableMapping, MutableSequence, MutableSet, Sequence

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def apply(updates: list[tuple[Any, tuple[Any, ...], list[Any]]], tables: list[tuple[Any, list[Any]]]) -> None:
    """Update each container. `tables` are buffers, such as matrices, with the nested lists that went in their place."""
    earlier = {id(container): before for container, before, _ in updates}
    for container, before, after in updates:
        if isinstance(container, MutableMapping):
            _update_mapping(container, before, after)
        elif isinstance(container, MutableSet):
            _update_set(container, before, after)
        elif _is_buffer(container):
            _update_buffer(container, (), before, after, earlier)
        else:
            _update_sequence(container, before, after)
    for table, rows in tables:
        if not _is_read_only(table):
            _update_buffer(table, (), earlier.get(id(rows), rows), rows, earlier)


def _is_buffer(container: Any) -> bool:
    try:
        memoryview(container).release()
    except TypeError:
        return False
    return True


def _is_read_only(table: Any) -> bool:
    # numpy exports no buffer for some element types.
    return not table.flags.writeable if hasattr(table, "flags") else memoryview(table).readonly


def _update_sequence(items: MutableSequence[Any], before: Sequence[Any], after: list[Any]) -> None:
    if len(before) == len(after) <= len(items):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            if new is not old:
                items[index] = new
        return
    shorter = min(len(before), len(after))
    head = next((count for count in range(shorter) if before[count] is not after[count]), shorter)
    tail = next((count for count in range(shorter - head) if before[~count] is not after[~count]), shorter - head)
    whole = items if isinstance(items, list) else list(items)
    whole[head : len(before) - tail] = after[head : len(after) - tail]
    if whole is not items:  # A deque has no slices.
        items.clear()
        items.extend(whole)


def _update_set(items: MutableSet[Any], before: Sequence[Any], after: list[Any]) -> None:
    old, new = set(map(id, before)), set(map(id, after))
    for element in before:
        if id(element) not in new:
            items.discard(element)
    for element in after:
        if id(element) not in old:
            items.add(element)


def _update_mapping(mapping: MutableMapping[Any, Any], before: Sequence[Any], after: list[Any]) -> None:
    """Both sequences have keys and values in turn."""
    old = dict(zip(before[::2], before[1::2], strict=True))
    new = dict(zip(after[::2], after[1::2], strict=True))
    for key in old.keys() - new.keys():
        mapping.pop(key, None)
    for key, value in new.items():
        if key not in old or old[key] is not value:
            mapping[key] = value
    # A key that Java removed and put back has gone to the end.
    if isinstance(mapping, dict) and list(mapping) != list(new) and mapping.keys() == new.keys():
        for key in new:
            mapping[key] = mapping.pop(key)


def _update_buffer(
    buffer: Any, row: tuple[int, ...], before: Sequence[Any], after: Any, earlier: dict[int, tuple[Any, ...]]
) -> None:
    """Update the part of a buffer whose indices start with `row`. `earlier` has the lists' old elements, by `id`."""
    if not isinstance(after, list | _core.Array) or len(after) != len(before):
        raise ValueError(f"Java changed the shape of an argument, which its {type(buffer).__name__} cannot follow")
    has_rows = len(row) + 1 < getattr(buffer, "ndim", 1)
    for index, (old, new) in enumerate(zip(before, after, strict=True)):  # type: ignore[arg-type]
        if has_rows:
            if new is not old or id(old) in earlier or len(row) + 2 < buffer.ndim:
                _update_buffer(buffer, (*row, index), earlier.get(id(old), old), new, earlier)
        elif new is not old:
            is_code_unit = isinstance(new, str) and len(new) == 1 and hasattr(old, "__index__")
            _store(buffer, (*row, index) if row else index, ord(new) if is_code_unit else new)


def _store(buffer: Any, index: int | tuple[int, ...], value: Any) -> None:
    """Write one element, or raise and leave it. numpy would cut a fraction or a text short without a word."""
    old = buffer[index]
    is_integer = hasattr(old, "__index__")
    try:
        buffer[index] = int(value) if is_integer and isinstance(value, float) else value
        stored = buffer[index]
        is_rounded = not is_integer and isinstance(value, int | float) and hasattr(stored, "is_integer")
        if stored is value or is_rounded or stored == value:
            return
    except (TypeError, ValueError, OverflowError):
        pass
    buffer[index] = old
    raise ValueError(f"Java wrote {value!r} to an argument, and its {type(buffer).__name__} cannot hold that")
