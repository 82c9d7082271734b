package android.content.pm;

/** It has a file of its own, since the class around it is Python's. */
@SuppressWarnings("serial")
public class PackageManager$NameNotFoundException extends Exception {
    public PackageManager$NameNotFoundException() {}

    public PackageManager$NameNotFoundException(String name) {
        super(name);
    }
}
