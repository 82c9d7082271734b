package android.content;

/** Only for compiling against: it is left out of the JAR and the DEX file. */
public abstract class Context {
    public abstract String getPackageName();
}
