//! Class loading, the interpreter, threads and the JIT driver.
