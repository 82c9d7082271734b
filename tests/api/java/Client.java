package demo;

/** Uses the classes named Absent, which the tests delete. */
public class Client extends AbsentBase implements AbsentListener {
    @Override public String title() { return "client of " + super.title(); }

    public static int log(String text) { return AbsentLog.write("tag", text) + AbsentLog.level; }
    public static void flush() { AbsentLog.flush(); }
    public static String describe() {
        AbsentBase base = new Client();
        return base.title();
    }

    public static String identify(AbsentBase base) {
        AbsentInfo info = base.info();
        return info.name + info.logs.length + info.logs[0].total() + (info instanceof Runnable) + info;
    }

    public static String rescue() {
        try {
            throw new AbsentFailure("lost");
        } catch (RuntimeException failure) {
            return failure.getMessage();
        }
    }

    public static int count() {
        AbsentLog first = new AbsentLog(5);
        first.add(AbsentLog.shared());
        return AbsentLog.shared() == AbsentLog.shared() ? first.total() : -1;
    }
}

class AbsentLog {
    static int level;

    AbsentLog(int start) {}
    static int write(String tag, String text) { return 0; }
    static void flush() {}
    static AbsentLog shared() { return null; }
    void add(AbsentLog other) {}
    int total() { return 0; }
}

class AbsentBase {
    public String title() { return null; }
    AbsentInfo info() { return null; }
}

class AbsentInfo {
    String name;
    AbsentLog[] logs;
}

class AbsentFailure extends IllegalStateException {
    AbsentFailure(String message) {}
}

interface AbsentListener {}
