"""Random well-typed Java expressions. They may throw and have effects, but their value is always specified."""

from dataclasses import dataclass, field

NARROW = ("byte", "short", "char")
INTEGRAL = ("int", "long")
NUMERIC = (*INTEGRAL, "float", "double")
PRIMITIVES = (*NUMERIC, *NARROW, "boolean")
ARRAYS = ("int[]", "long[]", "double[]", "float[]", "byte[]", "short[]", "char[]", "Node[]")
TYPES = (*PRIMITIVES, *ARRAYS, "Node", "String")
LENGTH = 32  # of most arrays; a power of two, so that a mask gives an index

_WEIGHTS = {"int": 10, "long": 5, "double": 3, "Node": 4, "int[]": 3}
_EDGES = {
    "int": "0 1 -1 2 3 7 8 31 32 33 255 -128 65535 Integer.MAX_VALUE Integer.MIN_VALUE",
    "long": "0L 1L -1L 10L 64L 0xffffffffL 0x80000000L Long.MAX_VALUE Long.MIN_VALUE",
    "float": "0f -0f 1f -1f 0.1f 2f 3e9f Float.MIN_VALUE Float.NaN",
    "double": "0.0 -0.0 1.0 -1.0 0.1 2.0 0.5 1e19 Double.MIN_VALUE Double.POSITIVE_INFINITY",
    "boolean": "true false",
    "String": '"" "a" "tierup" "\\u00e9t\\u00e9" "\\u20ac5"',
}
# Templates by result type. A name in braces stands for an expression of that type.
_FORMS = {
    "int": [
        *["Math.abs({int})", "Math.min({int}, {int})", "Math.max({int}, {int})", "Integer.bitCount({int})"],
        *["Integer.rotateLeft({int}, {int})", "Long.numberOfLeadingZeros({long})", "Integer.reverseBytes({int})"],
        *["Long.compare({long}, {long})", "Double.compare({double}, {double})", "Float.floatToIntBits({float})"],
        *["{String}.hashCode()", "{String}.length()", "{String}.indexOf({char})", "{int[]}.length"],
        *["{Node}.weigh({int})", "{Node}.weigh({int})", "((Mixer) {Node}).mix({long})", "{Node}.bump()"],
        *["Integer.valueOf({int}).intValue()", "operator.applyAsInt({int})", "Math.floorMod({int}, {int} | 1)"],
        *["((int) FIELD.getAndAdd({Node}, {int}))", "((int) FIELD.get({Node}))", "weigh({Node}, {int})"],
        *["((int) ELEMENT.getAndSet({int[]}, {int} & 31, {int}))", "((int) VIEW.get({byte[]}, {int} & 15))"],
        *["ByteBuffer.wrap({byte[]}).putInt(1, {int}).getInt(2)", "(+tally.merge({int} & 7, {int}, Integer::sum))"],
        *["Arrays.hashCode({byte[]})", "Arrays.mismatch({int[]}, {int[]})", "new String({char[]}, 1, 5).hashCode()"],
    ],
    "long": [
        *["Math.abs({long})", "Math.max({long}, {long})", "Long.rotateRight({long}, {int})", "Math.round({double})"],
        *["Double.doubleToLongBits({double})", "Math.multiplyHigh({long}, {long})", "Long.valueOf({long}).longValue()"],
        *["counter.addAndGet({long})", "Long.divideUnsigned({long}, {long} | 1)", "Math.floorDiv({long}, -7L)"],
    ],
    "float": ["Math.abs({float})", "Math.min({float}, {float})", "Float.intBitsToFloat({int})"],
    "double": ["Math.abs({double})", "Math.sqrt({double})", "Math.max({double}, {double})", "Math.floor({double})"],
    "char": ['({String} + "x").charAt(0)'],
    "boolean": [
        *["(!{boolean})", "({boolean} && {boolean})", "({boolean} || {boolean})", "({boolean} ^ {boolean})"],
        *["(({int} & 3) == 0)", "({Node} instanceof Heavy)", "((Node) {Node} == {Node})", "({Node} == null)"],
        *["{String}.equals({String})", "Double.isNaN({double})", "FIELD.compareAndSet({Node}, {int}, {int})"],
    ],
    "Node": ["new Node({int})", "new Node({int})", "((Node) new Heavy({int}))", "make({int})", "{Node}.next"],
    "String": ["clip({String} + {int})", 'clip("" + {char} + {long})', "String.valueOf({boolean})"],
    "int[]": ["Arrays.copyOf({int[]}, 32)", "Arrays.copyOfRange({int[]}, 1, 33)", "{int[]}.clone()"],
    "Node[]": ["Arrays.copyOf({Node[]}, 32)", "{Node[]}.clone()"],
}
_RISKY_FORMS = {
    "int": ["({int} / {int})", "Math.addExact({int}, {int})", "((Heavy) (Node) {Node}).extra"],
    "long": ["({long} % {long})", "Math.multiplyExact({long}, {long})"],
    "char": ["{String}.charAt({int} & 3)"],
    "Node": ["((Node) null)"],
}


def field_name(type_):
    """Return the name of the static field, and of Node's field, of this type."""
    return f"{type_.replace('[]', 's').lower()}Field"


@dataclass(frozen=True)
class Signature:
    name: str
    result: str
    parameters: tuple[str, ...]
    cost: int
    """Roughly the statements that one call executes."""


@dataclass
class Scope:
    variables: list[tuple[str, str]] = field(default_factory=list)
    """Assignable locals, as type and name."""
    counters: list[str] = field(default_factory=list)
    """The int variables of the enclosing loops, which only their loops may change."""
    repeats: int = 1
    """How often the enclosing loops run their body."""

    def inner(self, counter=None, trips=1):
        return Scope([*self.variables], [*self.counters, *filter(None, [counter])], self.repeats * trips)


class Expressions:
    def __init__(self, random):
        self.random = random
        self.callees = []
        self.budget = 0

    def any_type(self, types=TYPES):
        return self.random.choices(types, [_WEIGHTS.get(type_, 1) for type_ in types])[0]

    def chance(self, probability):
        return self.random.random() < probability

    def rare(self):
        """Return a condition that is false until a later phase."""
        return self.random.choice(["phase == 1", "phase == 2", "phase > 2", "phase > 0 && (tick & 7) == 3"])

    def of(self, type_, scope, depth=3):
        if depth <= 0 or self.chance(0.15):
            return self.leaf(type_, scope)

        def sub(other=type_):
            return self.of(other, scope, depth - 1)

        roll = self.random.random()
        if roll < 0.05:
            return f"({sub('boolean')} ? {sub()} : {sub()})"
        if roll < 0.08:
            return f"({self.rare()} ? {self.risky(type_, scope, depth)} : {sub()})"
        if roll < 0.11:
            return f"({self.place(type_, scope, depth - 1)} = {sub()})"
        if roll < 0.25 and (call := self.call(type_, scope, depth)):
            return call
        if roll < 0.40:
            return self.place(type_, scope, depth - 1)
        if type_ in _FORMS and (roll < 0.55 or type_ not in PRIMITIVES):
            return self.fill(self.random.choice(_FORMS[type_]), scope, depth - 1)
        if type_ in ARRAYS:
            return f"{sub()}.clone()" if self.chance(0.3) else self.leaf(type_, scope)
        if type_ == "boolean":
            operand = self.any_type(NUMERIC)
            return f"({sub(operand)} {self.random.choice(['<', '<=', '==', '!=', '>', '>='])} {sub(operand)})"
        if type_ in NARROW or roll < 0.65:
            return f"(({type_}) {sub(self.any_type((*NUMERIC, *NARROW)))})"
        return self.arithmetic(type_, sub)

    def arithmetic(self, type_, sub):
        operators = "+ + - * / % negate" + (" & | ^ << >> >>> ~" if type_ in INTEGRAL else "")
        match self.random.choice(operators.split()):
            case "negate":
                return f"(- {sub()})"
            case "~":
                return f"(~{sub()})"
            case "<<" | ">>" | ">>>" as shift:
                return f"({sub()} {shift} {sub('int')})"
            case "/" | "%" as division if type_ in INTEGRAL:
                divisor = self.random.choice([f"({sub()} | 1)", "-1", "2", "3", "7", "-8", "10", "1024"])
                return f"({sub()} {division} {divisor})"
            case operator:
                return f"({sub()} {operator} {sub()})"

    def risky(self, type_, scope, depth):
        """Return an expression that is likely to throw, or to make something else throw."""
        if type_ in ARRAYS:
            return self.random.choice([f"(({type_}) null)", f"(new {type_[:-2]}[{self.leaf('int', scope)} % 9])"])
        if type_ in _RISKY_FORMS:
            return self.fill(self.random.choice(_RISKY_FORMS[type_]), scope, depth - 1)
        return self.of(type_, scope, depth - 1)

    def fill(self, template, scope, depth):
        first, *holes = template.split("{")
        return first + "".join(self.of(type_, scope, depth) + rest for type_, rest in (h.split("}") for h in holes))

    def call(self, type_, scope, depth):
        """Return a call of an earlier method with this result, if one is cheap enough here."""
        affordable = [m for m in self.callees if m.result == type_ and m.cost * scope.repeats <= self.budget]
        if not affordable:
            return None
        callee = self.random.choice(affordable)
        self.budget -= callee.cost * scope.repeats
        return f"{callee.name}({', '.join(self.of(parameter, scope, depth - 2) for parameter in callee.parameters)})"

    def place(self, type_, scope, depth=1):
        """Return something assignable: a local, a static or instance field, or an array element."""
        locals_ = [name for other, name in scope.variables if other == type_]
        roll = self.random.random()
        if roll < 0.45 and locals_:
            return self.random.choice(locals_)
        if roll < 0.7 and f"{type_}[]" in ARRAYS:
            return f"{self.leaf(f'{type_}[]', scope)}[{self.index(scope, depth)}]"
        if roll < 0.9 and type_ in PRIMITIVES:
            return f"{self.of('Node', scope, depth - 1)}.{field_name(type_)}"
        return field_name(type_)

    def index(self, scope, depth):
        if scope.counters and self.chance(0.7):
            return self.random.choice(scope.counters) + self.random.choice(["", "", "", " + 1", " + 3", " + phase * 9"])
        if self.chance(0.3):
            return str(self.random.randrange(4))
        return f"{self.of('int', scope, depth)} & {LENGTH - 1}"

    def leaf(self, type_, scope):
        names = [name for other, name in scope.variables if other == type_]
        if type_ == "int":
            names += scope.counters
        if names and self.chance(0.7):
            return self.random.choice(names)
        if type_ in ARRAYS or type_ == "Node" or self.chance(0.3):
            return field_name(type_)
        if type_ in NARROW:
            return f"(({type_}) {self.random.randint(-70_000, 70_000)})"
        if type_ in INTEGRAL and self.chance(0.4):
            bits = self.random.choice([4, 16, 32 if type_ == "int" else 64])
            return f"({self.random.getrandbits(bits) - (1 << bits - 1)}{'L' * (type_ == 'long')})"
        return f"({self.random.choice(_EDGES[type_].split())})"
