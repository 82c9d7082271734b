"""A folder that serves as `JAVA_HOME`: links to a JDK's class library, and programs in `bin` that run on tierup.

Those programs give the folder itself as `java.home`, so the `java` that a build tool forks is tierup too.
"""
