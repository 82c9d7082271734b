import java.io.IOException;
import java.lang.reflect.*;
import java.util.*;

/** Dynamic proxies: boxing, Object's methods, default methods and undeclared exceptions. */
public class Proxies {
    public interface Service {
        long add(int a, long b);
        void fail(Throwable t) throws IOException;
        int wrong(Object result);
        default String greet(String name) { return "hello " + name + add(1, 2); }
    }

    interface Local {
        char first(char[] chars);
    }

    static Object handle(Object proxy, Method method, Object[] args) throws Throwable {
        return switch (method.getName()) {
            case "add" -> (Integer) args[0] + (Long) args[1];
            case "fail" -> throw (Throwable) args[0];
            case "wrong" -> args[0];
            case "first" -> ((char[]) args[0])[0];
            case "toString" -> "proxy of " + method.getDeclaringClass();
            case "hashCode" -> 99;
            case "equals" -> args[0] == null;
            default -> InvocationHandler.invokeDefault(proxy, method, args);
        };
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) {
        ClassLoader loader = Proxies.class.getClassLoader();
        Service service = (Service) Proxy.newProxyInstance(loader, new Class<?>[] {Service.class, Local.class}, Proxies::handle);
        System.out.println(service + " " + service.hashCode() + " " + service.equals(null) + " " + service.greet("you"));
        System.out.println(((Local) service).first(new char[] {'q'}) + " " + Proxy.isProxyClass(service.getClass()));
        for (Throwable t : List.of(new IOException("declared"), new Exception("undeclared"), new IllegalStateException(), new Error())) {
            try {
                service.fail(t);
            } catch (Throwable caught) {
                System.out.println(caught + " " + caught.getCause());
            }
        }
        for (Object result : new Object[] {1, 1L, null}) {
            try {
                System.out.println(service.wrong(result));
            } catch (RuntimeException e) {
                System.out.println(e.getClass());
            }
        }
        long sum = 0;
        for (int i = 0; i < 5000; i++) sum = service.add(i, sum);
        System.out.println(sum);

        List<String> target = new ArrayList<>();
        List<String> logged = (List<String>) Proxy.newProxyInstance(null, new Class<?>[] {List.class}, (proxy, method, arguments) -> {
            System.out.println(method.getName());
            return method.invoke(target, arguments);
        });
        Collections.addAll(logged, "b", "a");
        Collections.sort(logged);
        System.out.println(target + " " + logged.getClass().getModule().isNamed());
    }
}
