/** Locks in hot code: elided, merged, inflated under a compiled frame, held across deoptimization, and contended. */
public class CompiledLocks {
    static class Account {
        long balance;
        synchronized void add(long amount) { balance += amount; }
        synchronized long addTwice(long amount, Runnable inside) {
            add(amount);
            if (inside != null) inside.run();
            add(amount);
            return balance;
        }
    }

    static int local(int i) { return new StringBuffer().append(i).append('x').length(); }

    static long nested(Account a, Account b, int i, Runnable inside) {
        synchronized (a) {
            synchronized (b) {
                return (i % 2 == 0 ? a : b).addTwice(i, inside);
            }
        }
    }

    static void pause(Object lock) {
        try {
            lock.wait(1);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int surprise = 0; surprise < 5; surprise++) {
            Account a = new Account(), b = surprise == 4 ? a : new Account();
            long sum = 0;
            for (int i = 0; i < 10_000; i++) sum += nested(a, b, i, null) + local(i);
            Runnable[] surprises = {a::hashCode, () -> pause(b), System::gc, () -> { throw new IllegalStateException(); }, () -> pause(a)};
            try {
                sum += nested(a, b, 1, surprises[surprise]);
            } catch (IllegalStateException e) {
                sum = -sum;
            }
            System.out.println(sum + " " + Thread.holdsLock(a) + " " + Thread.holdsLock(b));

            Runnable contend = () -> { for (int i = 0; i < 10_000; i++) nested(a, b, i, null); };
            Thread other = new Thread(contend);
            other.start();
            contend.run();
            other.join();
            System.out.println(a.balance + " " + b.balance);
        }
    }
}
