//! What the processor offers, as far as that decides which nodes the graph may contain.

/// Without these extensions Cranelift would call a library for rounding and `fma`.
pub fn has_rounding_and_fma() -> bool {
    is_x86_feature_detected!("sse4.1") && is_x86_feature_detected!("avx") && is_x86_feature_detected!("fma")
}

pub fn has_wide_vectors() -> bool {
    is_x86_feature_detected!("avx2") && has_rounding_and_fma()
}
