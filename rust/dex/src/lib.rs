//! DEX parsing, verification and translation.
