import java.util.Stack;

/** Unification with a trail, used to find every way to split a list. */
public final class PrologAppend {
    private static final int ROUNDS = 50;

    static class Term {
        final String functor;
        final Term[] args;
        Term binding;

        Term(String functor, Term... args) {
            this.functor = functor;
            this.args = args;
        }

        Term resolve() { return binding == null ? this : binding.resolve(); }
    }

    private final Stack<Term> trail = new Stack<>();
    private long solutions;

    boolean unify(Term left, Term right) {
        Term a = left.resolve(), b = right.resolve();
        if (a == b) return true;
        if (a.functor == null) {
            trail.push(a).binding = b;
            return true;
        }
        if (b.functor == null) return unify(b, a);
        if (!a.functor.equals(b.functor) || a.args.length != b.args.length) return false;
        for (int i = 0; i < a.args.length; i++) {
            if (!unify(a.args[i], b.args[i])) return false;
        }
        return true;
    }

    void append(Term x, Term y, Term z, Runnable then) {
        int mark = trail.size();
        if (unify(x, new Term("nil")) && unify(y, z)) then.run();
        while (trail.size() > mark) trail.pop().binding = null;
        Term head = new Term(null), xs = new Term(null), zs = new Term(null);
        if (unify(x, new Term(".", head, xs)) && unify(z, new Term(".", head, zs))) append(xs, y, zs, then);
        while (trail.size() > mark) trail.pop().binding = null;
    }

    public static long run() {
        PrologAppend engine = new PrologAppend();
        Term list = new Term("nil"), front = new Term(null), back = new Term(null);
        for (int i = 0; i < 30; i++) list = new Term(".", new Term("a" + i % 4), list);
        Runnable count = () -> engine.solutions += engine.trail.size();
        for (int i = 0; i < ROUNDS; i++) {
            engine.append(front, back, list, () -> engine.append(new Term(null), new Term(null), back, count));
        }
        return engine.solutions;
    }

    public static void main(String[] a) {
        Harness.measure(a, PrologAppend::run);
    }
}
