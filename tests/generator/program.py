"""Puts random methods into the fixed frame of a program: its classes, its fields and its phases."""

from random import Random

from .expressions import ARRAYS, LENGTH, NUMERIC, PRIMITIVES, Scope, field_name
from .loops import Loop
from .objects import Traffic
from .statements import Statements, indent

_INLINED = [(3,), (3, 6), (6, 12)]  # for each method, the budgets to choose from
_CALLED = [(20, 40), (60, 100, 150)]
_LOOPS = 2

_FRAME = """\
import java.lang.invoke.*;
import java.nio.*;
import java.util.*;
import java.util.concurrent.atomic.*;

public class @NAME@ extends Common {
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

    /** With these, a call has more receivers than its profile has rows, and several share a target. */
    static class Plain extends Node { Plain(int seed) { super(seed); } }
    static class Plainer extends Plain { Plainer(int seed) { super(~seed); } }
    static class Heavier extends Heavy { Heavier(int seed) { super(-seed); } }
    static class Light extends Node { Light() { super(1); } int weigh(int x) { return x >> 1; } }

    static final class Cell implements Cloneable {
        int v; byte small; double d; Object any; Cell link = this;
        Cell(int v) { this.v = v; }
        Cell(int v, Cell link) { this.v = v; this.link = link; }
        synchronized int twice() { return v + v; }
        Cell plus(Cell other) { return new Cell(v + other.v, other.link); }
        Cell copy() { try { return (Cell) clone(); } catch (CloneNotSupportedException e) { return null; } }
        int check(int x) { if (phase > 0 && (x & 7) == 5) throw new Carrier(this); return x; }
    }

    abstract static class Sheet implements Cloneable {
        int v = tick;
        abstract int sum();
        Sheet copy() { try { return (Sheet) clone(); } catch (CloneNotSupportedException e) { return null; } }
    }
    static class Lined extends Sheet { Cell cell; Lined(Cell c) { cell = c; } int sum() { return v + cell.v; } }
    static class Squared extends Sheet { long n; Squared(int n) { this.n = n; } int sum() { return v ^ (int) n; } }

    record Pair(int left, Cell cell) {}

    static class Carrier extends RuntimeException {
        final Cell cell;
        Carrier(Cell cell) { super(null, null, false, false); this.cell = cell; }
    }

    static final VarHandle FIELD;
    static final MethodHandle WEIGH;
    static {
        try {
            MethodType type = MethodType.methodType(int.class, int.class);
            FIELD = MethodHandles.lookup().findVarHandle(Node.class, "intField", int.class);
            WEIGH = MethodHandles.lookup().findVirtual(Node.class, "weigh", type);
        } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.identity(int.class));
    static final MethodHandle LINKED = SITE.dynamicInvoker();
    static int linked(int x) {
        try { return (int) LINKED.invokeExact(x); } catch (Throwable e) { throw (RuntimeException) e; }
    }
    static void relink(int x) { SITE.setTarget(WEIGH.bindTo(new Node(x))); }

    static Cell kept = new Cell(0);
    static final AtomicLong counter = new AtomicLong();
    static final Map<Integer, Integer> tally = new HashMap<>();
    static Node late;
    static java.util.function.IntUnaryOperator operator = x -> x * 5 + 1;
    @STATIC_FIELDS@

    static void show(Cell x) {
        note(x.v); note(x.small); note(x.d); note(x.link.v); note(x.link == x); note(x == kept); note(x.any == null);
    }
    static void note(Node x) { note(x == null); if (x != null) { @NOTE_NODE@ note(x.next == x); } }
    static void note(Node[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }

    static Node make(int x) {
        if (phase > 0 && (x & 3) == 0) return late;
        return switch ((x >>> 2) % @KINDS@) {
            case 0 -> phase > 1 ? new Heavy(x) : new Node(x);
            case 1 -> new Plain(x);
            case 2 -> new Plainer(x);
            case 3 -> new Heavy(x);
            case 4 -> new Heavier(x);
            default -> new Light();
        };
    }

    static int apply(java.util.function.IntUnaryOperator f, int x) { return f.applyAsInt(x); }
    static int weigh(Node node, int x) {
        try { return (int) WEIGH.invokeExact(node, x); } catch (Throwable e) { throw (RuntimeException) e; }
    }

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
        if (@HAS_THREAD@) new Thread().start();
        for (begin(); phase < 4; phase++) {
            if (phase == 1) late = (Node) Class.forName("@NAME@$Late").getDeclaredConstructor().newInstance();
            if (phase == 2) operator = Integer::reverse;
            for (tick = 0; tick < (phase == 0 ? 2400 : 200); tick++) {
                if (tick % (phase == 0 ? 128 : 16) == 0) refresh();
                if (tick % (phase == 0 ? 512 : 64) == 0) refreshLoopArrays();
@CALLS@
            }
            @NOTE_STATICS@
            refreshLoopArrays();
            show(kept);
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
    budgets = [writer.random.choice(choices) for choices in _INLINED + _CALLED]
    methods = [line for i, budget in enumerate(budgets) for line in [*writer.method(f"m{i}", budget), ""]]

    calls = []
    scope = Scope(counters=["tick"])
    for callee in writer.callees[len(_INLINED) :]:
        arguments = [
            f"({type_}) (tick * {writer.random.randint(-99, 99)} + checksum % 5)"
            if type_ in NUMERIC
            else writer.leaf(type_, scope)
            for type_ in callee.parameters
        ]
        calls.append(f"note({callee.name}({', '.join(arguments)}));")
    for i in range(_LOOPS):
        lines, call = Loop(writer.random).method(f"k{i}")
        methods += [*lines, ""]
        calls.append(f"if (phase > 0 || tick % 8 == {i}) {call}")
    lines, call = Traffic(writer.random).method("t0")
    methods += lines
    calls.append(call)

    statics = (*PRIMITIVES, *ARRAYS, "Node")
    parts = {
        "NAME": name(seed),
        "LENGTH": str(LENGTH),
        "KINDS": str(writer.random.choice([1, 1, 1, 2, 3, 5, 6])),
        "HAS_THREAD": str(seed % 24 == 12).lower(),
        "NODE_FIELDS": " ".join(f"{type_} {field_name(type_)};" for type_ in PRIMITIVES),
        "STATIC_FIELDS": " ".join(f"static {t} {field_name(t)};" for t in statics) + ' static String stringField = "";',
        "NOTE_NODE": " ".join(f"note(x.{field_name(type_)});" for type_ in PRIMITIVES),
        "NOTE_STATICS": " ".join(f"note({field_name(type_)});" for type_ in (*statics, "String")),
        "REFRESH": "\n        ".join(
            [f"note({field_name(t)}); {field_name(t)} = new {t[:-2]}[{LENGTH}];" for t in ARRAYS]
            + [f"note({field_name(t)}); {field_name(t)} = tick - 77;" for t in NUMERIC]
        ),
        "REFILL": " ".join(f"{field_name(type_)}[i] = ({type_[:-2]}) x;" for type_ in ARRAYS[:-1]),
        "METHODS": "\n".join(indent(methods)).rstrip(),
        "CALLS": "\n".join(f"{'':16}try {{ {call} }} catch (RuntimeException e) {{ note(e); }}" for call in calls),
    }
    text = _FRAME
    for key, part in parts.items():
        text = text.replace(f"@{key}@", part)
    return text
