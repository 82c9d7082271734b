"""Random counted loops over arrays: the shapes that the loop passes take, and their near misses.

In the first phase every index is in range. Later the arrays alias, and the bounds cross, overshoot and overflow.
"""

from .statements import indent

ELEMENTS = ("int", "long", "double", "float", "byte", "short", "char")

_HEADERS = [
    *["for (i = from; i < to; i++)"] * 8,
    *["for (i = from; i != to && i < 999; i++)", "for (i = from; i <= to; i++)", "for (i = from; i < to; i += 3)"],
    *["for (i = to; i > from; i--)", "for (i = to; i >= from; i -= 2)", "for (i = from; ++i < to; )"],
    *["for (i = 4; i < @.length / 2 - 9; i++)", "for (i = from; i < Math.min(to, @.length); i++)"],
    *["for (i = from - 1; i <= from + 1; i++)", "for (i = 8; i > 4; i--)"],
]
_INDEXES = [*["i"] * 14, *["i + off"] * 3, "i + 1", "i - 2", "i - off", "2 * i + off", "to - i", "off", "i & 15"]

# Tests that go the same way in every iteration, and statements on fields that each iteration reads and writes.
_INVARIANTS = ["off == 1", "(k & 2) != 0", "p == q", "p instanceof Backward", "q != null"]
_CURSORS = [
    *["p.at += @ & 7;", "last ^= p.at++;", "q.at -= p.at >> 3;", "p.small += @;", "p.mean = p.mean * 0.5 + @;"],
    *["last += p.step(@);", "Cursor.total += @;", "p.other = p.other == q ? p : q;", "s += intA[p.at++ & 127];"],
    *["if (++p.at % 64 == 0) q.reset();", "if (phase > 0 && p.at++ % 50 == 0) return;"],
]


class Loop:
    def __init__(self, random):
        self.random = random
        self.element = random.choice(ELEMENTS)
        self.mixing = random.choice([0, 0, 0.3])
        self.statefulness = random.choice([0, 0, 0.6])

    def method(self, name):
        """Return the lines of a method, and a call of it."""
        pick, used = self.random.choice, {self.element, *self.random.sample(ELEMENTS, 2)}
        self.arrays = {f"{element}{suffix}": element for element in sorted(used) for suffix in "AB"}
        self.sum = pick(["int", "long", self.wide(self.element), self.wide(self.element)])
        body = [line for _ in range(pick([1, 1, 1, 2, 3])) for line in self.statement()]
        loop = [f"{pick(_HEADERS).replace('@', self.array())} {{", *indent(body), "}"]
        match self.random.randrange(12):
            case 0:
                loop = ["i = from;", "do {", *indent(body), "} while (i++ < to);"]
            case 1:
                loop = ["for (long j = from; j < to; j++) {", *indent(["i = (int) j;", *body]), "}"]
            case 2:  # In the last phase the counter wraps, and only the range check ends the loop.
                first = ["i = j - base;", f"last = {self.array()}[i] > 0 ? i : last;"]
                header = f"for (int j = base + from; j {pick(['<', '<='])} base + to; j += {pick([1, 2])}) {{"
                loop = ["int base = Integer.MAX_VALUE - (phase < 3 ? 99 : to);", header, *indent(first + body), "}"]
            case 3:
                loop = ["for (int row = 0; row < 2; row++, off ^= 1) {", *indent(loop), "}"]
        if self.random.random() < 0.4:
            loop = ["try {", *indent(loop), "} catch (RuntimeException e) {", "    note(e);", "}"]

        parameters = ", ".join(f"{element}[] {array}" for array, element in self.arrays.items())
        lines = [f"int i = 0, last = 0; {self.sum} s = k;", *loop, "note(s); note(i); note(last); note(p); note(q);"]
        parameters += ", Cursor p, Cursor q"
        arrays = ", ".join(map(self.argument, self.arrays))
        call = f"{name}({arrays}, cursor(1), cursor(2), from(), to(), offset(), factor());"
        return [f"static void {name}({parameters}, int from, int to, int off, int k) {{", *indent(lines), "}"], call

    def argument(self, array):
        """Return what is passed for an array. The second of a type is sometimes the first."""
        if array.endswith("A"):
            return array
        return f"{self.random.choice(['phase > 0 && tick % 3 == 0', 'tick % 5 == 0'])} ? {array[:-1]}A : {array}"

    def wide(self, element):
        return element if element in ("long", "float", "double") else "int"

    def array(self):
        mixes = self.random.random() < self.mixing
        return self.random.choice([name for name, element in self.arrays.items() if mixes or element == self.element])

    def access(self):
        array = self.array()
        return f"{array}[{self.random.choice(_INDEXES)}]", self.arrays[array]

    def statement(self):
        pick, roll = self.random.choice, self.random.random()
        if self.random.random() < self.statefulness:
            first, second = (pick(_CURSORS).replace("@", self.value("int", 0)) for _ in range(2))
            return pick([[first], [first, second], [f"if ({pick(_INVARIANTS)}) {{ {first} }} else {{ {second} }}"]])
        place, element = self.access()
        store = f"{place} {pick(['=', '=', '+=', '-='])} ({element}) {self.value(self.wide(element), 2)};"
        if roll < 0.5:
            return [store]
        if roll < 0.7:
            operators = "+ + - *" + (" ^ & |" if self.sum in ("int", "long") else "")
            return [f"s {pick(operators.split())}= {self.value(self.sum, 2)};"]
        if roll < 0.8:
            return [f"s = Math.{pick(['min', 'max'])}(s, {self.value(self.sum, 1)});"]
        condition = pick(
            [f"{self.access()[0]} > k % 50", "i > from + 20", "i % 4 == 0", "i + off < to", *_INVARIANTS[:2]]
        )
        return [
            pick(
                [
                    f"if ({condition}) {store}",
                    f"if ({condition}) s++; else last -= i;",
                    f"if ({condition}) s += k;",
                    f"last = {self.value('int', 1)};",
                    f"if (phase > 0 && {condition}) break;",
                    f"{place} += last; last = {self.value('int', 1)};",
                    f"{place} = ({element}) s;",
                ]
            )
        ]

    def value(self, type_, depth):
        pick, is_integral = self.random.choice, type_ in ("int", "long")
        if depth == 0 or self.random.random() < 0.2:
            leaf = self.access()[0] if self.random.random() < 0.7 else pick(["k", "i", "3", "-129", "off"])
            return f"(({type_}) {leaf})"
        a, b = self.value(type_, depth - 1), self.value(type_, depth - 1)
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"-{a}", f"Math.abs({a})", f"Math.max({a}, {b})"]
        if is_integral:
            count = pick(["1", "7", "33", "k"])
            forms += [f"{a} & {b}", f"{a} ^ {b}", f"{a} | {b}", f"~{a}", f"{a} & 255", f"{a} / {pick([3, 8, 'k'])}"]
            forms += [f"{a} < {b} ? k : off"]
            forms += [f"{a} {pick(['<<', '>>', '>>>'])} {count}", f"({type_}) ({pick(['byte', 'char', 'short'])}) {a}"]
        else:
            forms += [f"{a} / {b}", f"{a} * 0.25f", f"({type_}) Math.sqrt({a})", f"{a} < {b} ? {a} : 1"]
            forms += [f"Math.min({a}, {b})", f"Math.fma({a}, {b}, 3)"]
        return f"({pick(forms)})"
