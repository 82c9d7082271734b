//! Executable memory for compiled methods.
