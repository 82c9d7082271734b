"""Random Java statements. Every loop is bounded, and a jump is always conditional, since javac refuses dead code."""

import itertools

from .expressions import ARRAYS, INTEGRAL, LENGTH, NARROW, NUMERIC, PRIMITIVES, Expressions, Scope, Signature

_CAUGHT = ["ArithmeticException", "IndexOutOfBoundsException", "NullPointerException", "RuntimeException"]


def indent(lines):
    return [f"    {line}" for line in lines]


class Statements(Expressions):
    def method(self, name, budget):
        """Return the lines of a static method that costs about `budget`, and let later methods call it."""
        self.budget, self.names, self.labels = budget, itertools.count(), []
        self.result = self.any_type()
        scope = Scope([(self.any_type(), f"p{i}") for i in range(self.random.choice([1, 2, 2, 3, 4, 9]))])
        parameters = [*scope.variables]
        body = self.block(scope, size=2 if budget < 10 else 9, depth=3)
        # Not every local is observed, so that some stay unused or never escape.
        body += [f"note({variable});" for _, variable in scope.variables if budget >= 10 and self.chance(0.5)]
        body.append(f"return {self.of(self.result, scope)};")

        self.callees.append(Signature(name, self.result, tuple(t for t, _ in parameters), budget - self.budget + 1))
        modifiers = "static synchronized" if self.chance(0.1) else "static"
        return [f"{modifiers} {self.result} {name}({', '.join(map(' '.join, parameters))}) {{", *indent(body), "}"]

    def block(self, scope, size, depth):
        simple = [self.declare] * 3 + [self.assign] * 5 + [self.jump, self.observe, self.bulk]
        compound = [self.branch] * 2 + [self.loop] * 4 + [self.array_loop, self.switch, self.guard, self.lock]
        lines = []
        for _ in range(self.random.randint((size + 1) // 2, size)):
            self.budget -= scope.repeats
            lines += self.random.choice(simple + compound if depth and self.budget > 0 else simple)(scope, depth - 1)
        return lines

    def nested(self, scope, depth):
        return indent(self.block(scope.inner(), 3, depth))

    def fresh(self, prefix):
        return f"{prefix}{next(self.names)}"

    def declare(self, scope, depth):
        type_, name = self.any_type(), self.fresh("v")
        allocate = type_ in ARRAYS and type_ != "Node[]" and self.chance(0.4)
        value = f"new {type_[:-2]}[{LENGTH}]" if allocate else self.of(type_, scope)
        scope.variables.append((type_, name))
        return [f"{type_} {name} = {value};"]

    def assign(self, scope, depth):
        type_ = self.any_type()
        place = self.place(type_, scope)
        if type_ == "Node" and self.chance(0.4):
            return [f"{self.leaf('Node', scope)}.next = {self.of('Node', scope)};"]
        if type_ in (*NUMERIC, *NARROW) and self.chance(0.7):
            if self.chance(0.15):
                return [f"{place}{self.random.choice(['++', '--'])};"]
            integral = type_ in (*INTEGRAL, *NARROW)
            operator = self.random.choice(["+", "+", "-", "*", *(["^", "^", "|", ">>>"] if integral else [])])
            operand = self.any_type(NUMERIC if operator in "+-*" and self.chance(0.2) else INTEGRAL)
            return [f"{place} {operator}= {self.of(operand, scope)};"]
        return [f"{place} = {self.of(type_, scope)};"]

    def observe(self, scope, depth):
        return [f"note({self.of(self.any_type(PRIMITIVES), scope)});"]

    def bulk(self, scope, depth):
        type_ = self.any_type(ARRAYS)
        source, target = self.leaf(type_, scope), self.leaf(type_, scope)
        if self.chance(0.3):
            end, value = self.leaf("int", scope), self.of(type_[:-2], scope, 1)
            return [f"java.util.Arrays.fill({target}, 2, {end} & 7 | 2, {value});"]
        return [f"System.arraycopy({source}, {self.leaf('int', scope)} & 15, {target}, 5, 7 + phase * 4);"]

    def jump(self, scope, depth):
        if self.labels and self.chance(0.7):
            jump = f"{self.random.choice(['break', 'continue'])} {self.random.choice(self.labels)}"
            return [f"if ({self.of('boolean', scope, 2)}) {jump};"]
        if self.chance(0.5):
            return [f"if ({self.rare()} && {self.of('boolean', scope, 2)}) throw new IllegalStateException();"]
        return [f"if ({self.rare()}) return {self.of(self.result, scope, 2)};"]

    def branch(self, scope, depth):
        if self.chance(0.4):
            # The path on which compiled code gives up: every local must be right here.
            seen = [f"note({name});" for _, name in scope.variables]
            return [f"if ({self.rare()}) {{", *indent(seen), *self.nested(scope, depth), "}"]
        otherwise = ["} else {", *self.nested(scope, depth)] if self.chance(0.5) else []
        return [f"if ({self.of('boolean', scope)}) {{", *self.nested(scope, depth), *otherwise, "}"]

    def loop(self, scope, depth):
        trips = max(2, min(self.random.choice([2, 3, 8, 17, LENGTH - 4]), self.budget // (3 * scope.repeats)))
        i, label = self.fresh("i"), self.fresh("loop")
        header = self.random.choice(
            [
                f"int {i} = 0; {i} < {trips}; {i}++",
                f"int {i} = 0; {i} < {trips} + phase * 2; {i}++",
                f"int {i} = 0; {i} <= ({self.leaf('int', scope)} & 63) % {trips}; {i}++",
                f"int {i} = {trips}; {i} > 0; {i}--",
                f"int {i} = {trips} - 1; {i} >= -phase / 2; {i} -= 2",
                f"int {i} = 1; {i} < {trips}; {i} += 3",
                f"int {i} = -1; ++{i} != {trips}; ",
            ]
        )
        self.labels.append(label)
        body = self.block(scope.inner(i, trips), 3, depth)
        self.labels.pop()
        return [f"{label}: for ({header}) {{", *indent(body), "}"]

    def array_loop(self, scope, depth):
        """Return a map or a reduction over arrays that may be one and the same: the shape that gets vectorised."""
        self.budget -= LENGTH * scope.repeats // 4
        type_ = self.any_type(ARRAYS[:-1])
        element, i = type_[:-2], self.fresh("i")
        a, b, c = (self.leaf(type_, scope) for _ in range(3))
        operators = ["+", "-", "*", *([] if element in ("float", "double") else ["^", "&", "|"])]
        first, second = self.random.choices(operators, k=2)
        shift = self.random.choice([0, 0, 1, 4])
        value = f"({element}) ({b}[{i}] {first} {self.random.choice([f'{c}[{i}]', self.leaf(element, scope)])})"
        target = f"{a}[{i} + {shift}]" if self.chance(0.6) else self.place(element, scope, 0)
        return [f"for (int {i} = 0; {i} < {a}.length - {shift}; {i}++) {target} {second}= {value};"]

    def switch(self, scope, depth):
        spread = self.random.choice([1, 1, 1000])
        labels = [f"case {key * spread}:" for key in self.random.sample(range(-2, 8), 3)] + ["default:"]
        self.random.shuffle(labels)
        lines = [f"switch ({self.of('int', scope, 2)} % 8 * {spread}) {{"]
        for label in labels:
            body = self.block(scope.inner(), 1, depth) + (["break;"] if self.chance(0.7) else [])
            lines += indent([f"{label} {{", *indent(body), "}"])
        return [*lines, "}"]

    def guard(self, scope, depth):
        type_, exception = self.any_type((*INTEGRAL, "char")), self.fresh("e")
        risk = f"    {self.place(type_, scope)} = {self.risky(type_, scope, 2)};"
        caught = "RuntimeException" if self.chance(0.8) else self.random.choice(_CAUGHT)
        lines = ["try {", *self.nested(scope, depth), risk, *self.nested(scope, 0)]
        lines += [f"}} catch ({caught} {exception}) {{", f"    note({exception});", *self.nested(scope, 0)]
        return [*lines, *(["} finally {", *self.nested(scope, 0)] if self.chance(0.3) else []), "}"]

    def lock(self, scope, depth):
        return [f"synchronized ({self.of('Node', scope, 1)}) {{", *self.nested(scope, depth), "}"]
