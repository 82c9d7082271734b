"""Puts random methods into the fixed frame of a program: its classes, its checksum and its phases."""

from random import Random

from .expressions import ARRAYS, LENGTH, NUMERIC, PRIMITIVES, Scope, field_name
from .statements import Statements, indent

_BUDGETS = [3, 3, 6, 6, 20, 40, 60, 120, 200]  # the small ones are for inlining

_FRAME = """\
public class @NAME@ {
    interface Mixer {
        default int mix(long x) { return (int) (x ^ x >>> 32); }
    }

    static class Node implements Mixer {
        @NODE_FIELDS@
        Node next = this;
        Node(int seed) { longField = intField = seed; doubleField = seed / 8.0; }
        int weigh(int x) { return x + intField; }
        synchronized int bump() { return ++byteField; }
    }

    static class Heavy extends Node {
        int extra;
        Heavy(int seed) { super(seed * 3); extra = ~seed; }
        int weigh(int x) { return extra -= x; }
    }

    /** Loaded by name in the second phase. Until then `bump` and `mix` have one implementation. */
    static class Late extends Node {
        Late() { super(-5); }
        int weigh(int x) { return 1000 / (x & 63); }
        int bump() { return shortField += 300; }
        public int mix(long x) { return (int) (longField += x); }
    }

    static long checksum;
    static int phase, tick;
    static Node late;
    static java.util.function.IntUnaryOperator operator = x -> x * 5 + 1;
    @STATIC_FIELDS@

    static void note(long x) { checksum = (checksum ^ x) * 0x100000001b3L + (checksum >>> 29); }
    static void note(double x) { note(Double.doubleToLongBits(x)); }
    static void note(boolean x) { note(x ? 1 : 2); }
    static void note(String x) { note(x.hashCode()); }
    static void note(Throwable x) { note(x.getClass().getName()); }
    static void note(Node x) { note(x == null); if (x != null) { @NOTE_NODE@ note(x.next == x); } }
    @NOTE_ARRAYS@

    static String clip(String s) { return s.length() > 12 ? s.substring(s.length() - 6) : s; }
    static Node make(int x) { return phase > 0 && (x & 3) == 0 ? late : phase > 1 ? new Heavy(x) : new Node(x); }

    /** Undoes nulls and short arrays, and stirs values that have decayed to zero or NaN. */
    static void refresh() {
        @REFRESH@
        nodeField = make(tick);
        for (int i = 0; i < @LENGTH@; i++) {
            int x = (tick + i) * 0x9e3779b9 >> i;
            @REFILL@
            nodesField[i] = make(x);
        }
    }

@METHODS@

    public static void main(String[] args) throws Exception {
        for (phase = 0; phase < 4; phase++) {
            if (phase == 1) late = (Node) Class.forName("@NAME@$Late").getDeclaredConstructor().newInstance();
            if (phase == 2) operator = Integer::reverse;
            for (tick = 0; tick < (phase == 0 ? 2400 : 200); tick++) {
                if (tick % (phase == 0 ? 64 : 8) == 0) refresh();
@CALLS@
            }
            @NOTE_STATICS@
            System.out.println("@NAME@ " + phase + " " + checksum);
        }
    }
}
"""


def name(seed):
    return f"Generated{seed}"


def source(seed):
    """Return the Java source of the program with this seed."""
    writer = Statements(Random(seed))
    methods = [line for i, budget in enumerate(_BUDGETS) for line in [*writer.method(f"m{i}", budget), ""]]

    calls = []
    scope = Scope(counters=["tick"])
    for callee in writer.callees[4:]:
        arguments = [
            f"({type_}) (tick * {writer.random.randint(-99, 99)} + checksum % 5)"
            if type_ in NUMERIC
            else writer.leaf(type_, scope)
            for type_ in callee.parameters
        ]
        calls.append(
            f"try {{ note({callee.name}({', '.join(arguments)})); }} catch (RuntimeException e) {{ note(e); }}"
        )

    statics = (*PRIMITIVES, *ARRAYS, "Node")
    parts = {
        "NAME": name(seed),
        "LENGTH": str(LENGTH),
        "NODE_FIELDS": " ".join(f"{type_} {field_name(type_)};" for type_ in PRIMITIVES),
        "STATIC_FIELDS": " ".join(f"static {t} {field_name(t)};" for t in statics) + ' static String stringField = "";',
        "NOTE_NODE": " ".join(f"note(x.{field_name(type_)});" for type_ in PRIMITIVES),
        "NOTE_ARRAYS": "\n    ".join(
            f"static void note({type_} a) {{ if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }}"
            for type_ in ARRAYS
        ),
        "NOTE_STATICS": " ".join(f"note({field_name(type_)});" for type_ in (*statics, "String")),
        "REFRESH": "\n        ".join(
            [f"note({field_name(t)}); {field_name(t)} = new {t[:-2]}[{LENGTH}];" for t in ARRAYS]
            + [f"note({field_name(t)}); {field_name(t)} = tick - 77;" for t in NUMERIC]
        ),
        "REFILL": " ".join(f"{field_name(type_)}[i] = ({type_[:-2]}) x;" for type_ in ARRAYS[:-1]),
        "METHODS": "\n".join(indent(methods)).rstrip(),
        "CALLS": "\n".join(" " * 16 + call for call in calls),
    }
    text = _FRAME
    for key, part in parts.items():
        text = text.replace(f"@{key}@", part)
    return text
