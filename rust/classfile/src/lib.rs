//! Class file and jimage parsing, verification and translation.
