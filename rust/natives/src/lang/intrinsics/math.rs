//! `Math`'s functions, by the processor or the C library.
//!
//! `Math`, unlike `StrictMath`, may be off by one unit in the last place if it stays monotonic. The C
//! library's results are almost always correctly rounded, as HotSpot's are, so the two agree more
//! often than either does with the Java bodies. Near the zeros and poles of the trigonometric
//! functions, the `libm` crate takes over, which reduces an angle exactly.

use std::ops::RangeInclusive;

use vm::leaves;
use vm::native::Binding;

pub static LEAVES: &[Binding] = leaves!(
    "java/lang/Math" {
        "sin(D)D" => sin,
        "cos(D)D" => cos,
        "tan(D)D" => tan,
        "exp(D)D" => exp,
        "log(D)D" => ln,
        "pow(DD)D" => pow,
        "sqrt(D)D" => sqrt,
        "floor(D)D" => floor,
        "ceil(D)D" => ceil,
        "rint(D)D" => round_ties_even,
        "fma(DDD)D" => fma,
        "fma(FFF)F" => fma_of_floats,
    }
    "java/lang/StrictMath" {
        "sqrt(D)D" => sqrt,
    }
);

macro_rules! unary {
    ($($name:ident)*) => {$(
        extern "C" fn $name(x: f64) -> f64 {
            x.$name()
        }
    )*};
}

unary!(exp ln sqrt floor ceil round_ties_even);

/// The C library reduces a large angle to about 93 bits after the point, too few if what is left is tiny.
/// A result beyond this range shows an angle so near a multiple of pi/2, with a wide margin.
const TRUSTED: RangeInclusive<f64> = 1e-6..=1e6;

macro_rules! trigonometric {
    ($($name:ident)*) => {$(
        extern "C" fn $name(x: f64) -> f64 {
            let result = x.$name();
            if x.abs() < 1.0 || TRUSTED.contains(&result.abs()) { result } else { libm::$name(x) }
        }
    )*};
}

trigonometric!(sin cos tan);

extern "C" fn pow(x: f64, y: f64) -> f64 {
    match () {
        () if y == 2.0 => x * x,
        // C defines these as 1.
        () if x.abs() == 1.0 && !y.is_finite() => f64::NAN,
        () if y == 0.0 => 1.0,
        () => x.powf(y),
    }
}

extern "C" fn fma(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}

extern "C" fn fma_of_floats(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks runs of neighbouring arguments, which start at geometric steps from `low` to `high`.
    fn assert_never_falls(name: &str, function: impl Fn(f64) -> f64, low: f64, high: f64) {
        const RUNS: i32 = 4000;
        for run in 0..RUNS {
            let mut x = low * ((high.ln() - low.ln()) * f64::from(run) / f64::from(RUNS)).exp();
            for _ in 0..100 {
                assert!(function(x) <= function(x.next_up()), "{name} falls after {x:e}");
                x = x.next_up();
            }
        }
    }

    #[test]
    fn functions_are_monotonic() {
        assert_never_falls("sin", |x| sin(x), 1e-9, 1.57);
        assert_never_falls("sin near its peak", |x| sin(x), 1.5, std::f64::consts::FRAC_PI_2 - 3e-7);
        assert_never_falls("cos", |x| -cos(x), 1e-9, 3.1);
        assert_never_falls("tan", |x| tan(x), 1e-9, 1.57);
        assert_never_falls("exp", |x| exp(x), 1e-17, 700.0);
        assert_never_falls("log", |x| ln(x), 1e-100, 1e200);
        assert_never_falls("a root", |x| pow(x, 0.01), 1e-9, 1e9);
        assert_never_falls("a power", |x| pow(1.001, x), 1e-9, 1e5);
    }
}
