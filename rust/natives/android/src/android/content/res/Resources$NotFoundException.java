package android.content.res;

/** It has a file of its own, since the class around it is Python's. */
@SuppressWarnings("serial")
public class Resources$NotFoundException extends RuntimeException {
    public Resources$NotFoundException() {}

    public Resources$NotFoundException(String name) {
        super(name);
    }
}
