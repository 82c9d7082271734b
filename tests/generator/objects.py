"""Random traffic among a few short-lived objects: what escape analysis must follow through merges, loops and exits."""

import itertools
import re

from .statements import indent

# P is a Cell, B an Integer, R a Pair and A a small array: one of the method's variables. N is an int, and T a test.
_VARIABLES = {"P": ["p", "q", "r"], "B": ["b", "c"], "R": ["u", "w"], "A": ["a", "z"]}
_NUMBERS = "x x n tick P.v P.v P.link.v B R.left() A[0] A[2] (P.v+x) (x>>3) 7 P.twice()"
_TESTS = [
    *["(x & 1) == 0", "(tick & 3) == 1", "N > N", "P == P", "P.link == P", "P.any instanceof Integer", "A == A"],
    *["B == B", "P == kept", "R.cell() != P", "R.equals(R)"],
]
_STATEMENTS = [
    *["P = new Cell(N, P);", "P = new Cell(N);", "P.v += N;", "x = x * 31 + N;"] * 3,
    *["P = P;", "P = P.link;", "P.link = P;", "P = T ? P : new Cell(N);", "P = P.copy();", "P = P.plus(P);"],
    *["{ Cell t = P; P = P; P = t; }", "P.d += N;", "P.small = (byte) +N;", "P.any = B;", "P.any = A;", "P.any = R;"],
    *["B = N;", "B++;", "B = T ? B : (Integer) N;", "if (P.any instanceof Integer i) x += i;"],
    *["R = new Pair(N, P);", "R = R;", "P = R.cell();", "A = new int[] {N, N, 1};", "A[1] += N;", "A[2] = N;"],
    *["A = A;", "A = A.clone();", "A[x & 1] = N;", "{ Cell[] t = {P, P}; P = t[1]; }", "kept.v++;"],
    *["if (RARE) kept = P;", "if ((tick & 15) == 0) kept = P;", "if (RARE) x += Thread.holdsLock(P) ? 1 : 2;"],
    *["if (RARE) throw new Carrier(P);", "x += P.check(N);", "x += 99 / (phase == 2 ? N & 3 : 1);", "SHOW", "SHOW"],
    *["{ int[][] t = new int[2][3]; t[1][x & 1] = N; A = t[x >> 1 & 1]; }", "for (int y = 0; y < n; y++) {}"],
    *["B = new ArrayList<Integer>(List.of(+N, B, 5)).get(x & 1);", "x += java.lang.reflect.Array.getLength(A);"],
    *["{ Cell t = P; x += t.hashCode() == System.identityHashCode(t) ? 1 : 2; }"],
    *["{ boolean g = T; Cell t = g ? new Cell(N) : null; if (g) x += t.v; }"],
    *["{ Cell t = T ? new Cell(N, P) : null; if (t != null) P = t; else x++; }"],
    *["{ int g = 0; if (T) { P.v++; g = 2; } if (g < 1) x += N; else P.v ^= g; }"],
    *["{ Sheet t = T ? new Lined(P) : new Squared(N), g = t.copy(); t.v++; x += g.sum(); }"],
    *["x += linked(N);", "if ((tick & 63) == 9) relink(N);"],
    *["{ Cell t = P; x += apply(y -> t.v += y, N); }", "for (int y : java.util.List.of(N, N)) P.v ^= y;"],
]
_SHOW = "show(p); show(q); show(r); show(u.cell()); note(p == q); note(q == r); note(b == c); note(a == z);"


class Traffic:
    def __init__(self, random):
        self.random = random
        self.names = itertools.count()
        # A method that does everything lets everything escape.
        self.statements = random.sample(_STATEMENTS, random.choice([8, 16, 32]))

    def method(self, name):
        """Return the lines of a method, and a call of it."""
        lines = [
            "int x = n; Cell p = new Cell(n), q = new Cell(1, p), r = new Cell(2); Integer b = n, c = 1000;",
            "Pair u = new Pair(n, q), w = new Pair(3, r); int[] a = {n, 1, 2}, z = new int[3];",
            *self.block(7, 3),
            self.fill("SHOW"),
            self.fill("return x + N + N + A[1];"),
        ]
        return [f"static int {name}(int n) {{", *indent(lines), "}"], f"note({name}(tick * 7 % 300));"

    def fill(self, template):
        def hole(match):
            match match[0]:
                case "N":
                    return self.fill(self.random.choice(_NUMBERS.split()))
                case "T":
                    return self.fill(self.random.choice(_TESTS))
                case "RARE":
                    return f"phase == {self.random.randint(1, 3)} && (x & 3) != 1"
                case "SHOW":
                    return self.fill(f"if (RARE) {{ {_SHOW} }}")
            return self.random.choice(_VARIABLES[match[0]])

        return re.sub(r"\b([PBRANT]|RARE|SHOW)\b", hole, template)

    def block(self, size, depth):
        return [line for _ in range(self.random.randint(1 + size // 2, size)) for line in self.statement(depth)]

    def statement(self, depth):
        if depth == 0 or self.random.random() < 0.65:
            return [self.fill(self.random.choice(self.statements))]

        def body():
            return indent(self.block(3, depth - 1))

        name = f"t{next(self.names)}"
        match self.random.randrange(7):
            case 0 | 1:
                return [self.fill("if (T) {"), *body(), "} else {", *body(), "}"]
            case 2 | 3:
                leave = indent([self.fill(self.random.choice(["", "if (T) break;", "if (T) continue;"]))])
                return [f"for (int {name} = 0; {name} < (n & 3) + 1; {name}++) {{", *body(), *leave, *body(), "}"]
            case 4:
                return [self.fill("synchronized (P) {"), *body(), "}"]
            case 5:
                return [self.fill("if (T) {"), *body(), "}"]
        handlers = [f"}} catch (Carrier {name}) {{", self.fill(f"    P = {name}.cell;")]
        handlers += [f"}} catch (ArithmeticException {name}) {{", *body(), "}"]
        return ["try {", *body(), self.fill("    x += P.check(N);"), *body(), *handlers]
