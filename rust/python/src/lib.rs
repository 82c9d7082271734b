//! The extension module tierup._core.
