"""A VM for JVM class files and Android DEX, with a JIT that Python can see and steer."""
