package tierup.android;

import java.security.Security;

/** One of Android's providers. Each service is Bouncy Castle's if the class path has that, and else the library's. */
@SuppressWarnings("serial")
public final class Provider extends java.security.Provider {
    private static volatile java.security.Provider bouncyCastle;

    public Provider(String name) {
        super(name, "1.0", "Stands in for Android's provider of this name");
    }

    @Override
    public Service getService(String type, String algorithm) {
        java.security.Provider preferred = bouncyCastle();
        Service found = preferred == null ? null : preferred.getService(type, algorithm);
        for (java.security.Provider other : Security.getProviders()) {
            if (found == null && !(other instanceof Provider)) {
                found = other.getService(type, algorithm);
            }
        }
        return found;
    }

    /** It is looked for until it is found, since the class path can grow. */
    private static java.security.Provider bouncyCastle() {
        if (bouncyCastle == null) {
            try {
                Class<?> type = ClassLoader.getSystemClassLoader().loadClass("org.bouncycastle.jce.provider.BouncyCastleProvider");
                bouncyCastle = (java.security.Provider) type.getConstructor().newInstance();
            } catch (ReflectiveOperationException | LinkageError absentOrShrunk) {
                return null;
            }
        }
        return bouncyCastle;
    }
}
