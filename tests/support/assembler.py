"""Writes class files that javac never would. They are of Java 5, so they need no stack maps."""

import struct

PUBLIC, ABSTRACT_INTERFACE = 0x21, 0x601


def u16(*values):
    return struct.pack(f">{len(values)}H", *values)


class ClassFile:
    def __init__(self, name, parent="java/lang/Object", interfaces=(), access=PUBLIC):
        self.pool, self.methods = {}, []
        self.head = u16(access) + self.type(name) + self.type(parent)
        self.head += u16(len(interfaces)) + b"".join(map(self.type, interfaces))

    def _entry(self, tag, data):
        return u16(self.pool.setdefault(bytes([tag]) + data, len(self.pool) + 1))

    def text(self, value):
        return self._entry(1, u16(len(value)) + value.encode())

    def type(self, name):
        return self._entry(7, self.text(name))

    def member(self, holder, name, descriptor):
        signature = self._entry(12, self.text(name) + self.text(descriptor))
        return self._entry(10 if descriptor.startswith("(") else 9, self.type(holder) + signature)

    def add_static(self, name, descriptor, code, locals_=1, catches=()):
        """Add a method. Each catch is a start, an end, a target, and the name of a class or None."""
        rows = [u16(*offsets) + (self.type(caught) if caught else u16(0)) for *offsets, caught in catches]
        body = u16(16, locals_) + struct.pack(">I", len(code)) + code + u16(len(rows)) + b"".join(rows) + u16(0)
        head = u16(0x9) + self.text(name) + self.text(descriptor) + u16(1) + self.text("Code")
        self.methods.append(head + struct.pack(">I", len(body)) + body)
        return self

    def __bytes__(self):
        start = b"\xca\xfe\xba\xbe" + u16(0, 49, len(self.pool) + 1)
        return b"".join([start, *self.pool, self.head, u16(0, len(self.methods)), *self.methods, u16(0)])
