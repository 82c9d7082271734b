import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

/** Annotations with every kind of element, in every position. */
public class Annotations {
    @Retention(RetentionPolicy.RUNTIME)
    @Inherited
    @interface Everything {
        byte b() default -1;
        char c() default '€';
        short s() default 2;
        int i();
        long l() default 1L << 50;
        float f() default 0.5f;
        double d() default Double.NaN;
        boolean z() default true;
        String text() default "a\0😀";
        Class<?> type() default int[].class;
        ElementType kind() default ElementType.FIELD;
        Tag nested() default @Tag("inner");
        int[] numbers() default {};
    }

    @Retention(RetentionPolicy.RUNTIME) @Repeatable(Tags.class) @interface Tag { String value(); }
    @Retention(RetentionPolicy.RUNTIME) @interface Tags { Tag[] value(); }
    @Retention(RetentionPolicy.RUNTIME) @Target(ElementType.TYPE_USE) @interface Use { int value(); }
    @interface Invisible {}

    @Everything(i = 7, numbers = {1, 2}, type = void.class) @Tag("one") @Tag("two") @Invisible
    static class Base {
        @Tag("field") List<@Use(1) String> field;
        @Tag("constructor") Base() {}
        @Tag("method") @Use(2) int method(int plain, @Tag("parameter") @Invisible long marked) { return 0; }
    }

    static class Derived extends @Use(3) Base {}

    record Point(@Tag("component") int x) {}

    public static void main(String[] args) throws Exception {
        Everything everything = Derived.class.getAnnotation(Everything.class);
        Map<String, String> values = new TreeMap<>();
        for (Method element : Everything.class.getDeclaredMethods()) {
            values.put(element.getName(), Arrays.deepToString(new Object[] {element.invoke(everything), element.getDefaultValue()}));
        }
        values.forEach((name, value) -> System.out.println(name + " " + value));
        System.out.println(everything.equals(Base.class.getAnnotation(Everything.class)) + " " + everything.nested().hashCode());
        System.out.println(Base.class.getAnnotations().length + " " + Derived.class.getDeclaredAnnotations().length);
        System.out.println(List.of(Base.class.getAnnotationsByType(Tag.class)));

        Field field = Base.class.getDeclaredField("field");
        Method method = Base.class.getDeclaredMethod("method", int.class, long.class);
        System.out.println(List.of(field.getAnnotations()) + " " + field.getAnnotatedType());
        System.out.println(List.of(method.getAnnotations()) + " " + method.getAnnotatedReturnType() + Arrays.deepToString(method.getParameterAnnotations()));
        System.out.println(List.of(Base.class.getDeclaredConstructor().getAnnotations()) + " " + Derived.class.getAnnotatedSuperclass());
        System.out.println(List.of(Point.class.getRecordComponents()[0].getAnnotations()));
        System.out.println(List.of(Runnable.class.getAnnotations()));
    }
}
