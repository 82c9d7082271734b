//! The inner loops of `BigInteger`.
//!
//! Java keeps a magnitude as 32-bit words, the most significant first. These loops work on 64-bit
//! limbs, the least significant first, which takes a quarter of the multiplications.

use layout::Ref;
use layout::call::{LeafLimit, Work};
use smallvec::SmallVec;
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, leaves, short_leaves};

use super::Array;

type Words = Array<u32>;

/// Below this many words in the shorter factor, converting to limbs costs more than it saves.
const SHORT_FACTOR: usize = 6;

/// How many products of words are made between two polls.
const STRETCH: i64 = 1 << 22;

pub static SHORT_LEAVES: &[Binding] = short_leaves!("java/math/BigInteger" {
    "implMultiplyToLen([II[II[I)[I" =>
        (multiply_words, LeafLimit { work: Work::Product(1, 3), most: STRETCH }, multiply_long),
    "implSquareToLen([II[II)[I" => (square_words, LeafLimit { work: Work::Product(1, 1), most: STRETCH }, square_long),
});

pub static LEAVES: &[Binding] = leaves!(
    "java/math/BigInteger" {
        "implMulAdd([I[IIII)I" => add_multiple_at,
        "implMontgomeryMultiply([I[I[IIJ[I)[I" => montgomery_multiply,
        "implMontgomerySquare([I[IIJ[I)[I" => montgomery_square,
    }
    "java/math/MutableBigInteger" {
        "mulsub([I[IIII)I" => subtract_multiple_at,
    }
);

fn join([high, low]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn split(limb: u64) -> [u32; 2] {
    [(limb >> 32) as u32, limb as u32]
}

/// Zeroed limbs, which are handed out piece by piece.
struct Scratch<'s>(&'s mut [u64]);

impl<'s> Scratch<'s> {
    /// Runs `work` with room for twice the limbs of numbers that have `words` in all.
    #[inline(always)]
    fn with<R>(words: usize, work: impl FnOnce(Scratch) -> R) -> R {
        let mut limbs = SmallVec::<[u64; 256]>::new();
        limbs.resize(words + 4, 0);
        work(Scratch(&mut limbs))
    }

    fn take(&mut self, count: usize) -> &'s mut [u64] {
        self.0.split_off_mut(..count).unwrap_or_default()
    }

    fn load(&mut self, words: &[u32]) -> &'s [u64] {
        let limbs = self.take(words.len().div_ceil(2));
        let (odd, pairs) = words.as_rchunks();
        limbs.iter_mut().zip(pairs.iter().rev()).for_each(|(limb, &pair)| *limb = join(pair));
        limbs.last_mut().zip(odd.first()).into_iter().for_each(|(limb, &word)| *limb = word.into());
        limbs
    }
}

fn store(limbs: &[u64], words: &mut [u32]) {
    let (odd, pairs) = words.as_rchunks_mut();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = split(limb));
    odd.iter_mut().zip(limbs.get(pairs.len())).for_each(|(word, &limb)| *word = limb as u32);
}

/// Adds `x * factor` to `sum`, and returns the carry.
#[inline(always)]
fn add_multiple(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(x).fold(0, |carry, (sum, &x)| {
        let total = u128::from(x) * u128::from(factor) + u128::from(*sum) + u128::from(carry);
        *sum = total as u64;
        (total >> 64) as u64
    })
}

fn multiply<'s>(scratch: &mut Scratch<'s>, x: &[u32], y: &[u32]) -> &'s mut [u64] {
    let x = scratch.load(x);
    let y = scratch.load(y);
    let product = scratch.take(x.len() + y.len());
    for (shift, &factor) in y.iter().enumerate() {
        product[shift + x.len()] = add_multiple(&mut product[shift..], x, factor);
    }
    product
}

/// Sums the products of distinct limbs once, then doubles that and adds the limbs' squares.
fn square<'s>(scratch: &mut Scratch<'s>, x: &[u32]) -> &'s mut [u64] {
    let x = scratch.load(x);
    let product = scratch.take(2 * x.len());
    for (index, &factor) in x.iter().enumerate() {
        product[index + x.len()] = add_multiple(&mut product[2 * index + 1..], &x[index + 1..], factor);
    }
    let mut carry = 0;
    for (pair, &limb) in product.as_chunks_mut::<2>().0.iter_mut().zip(x) {
        let own = u128::from(limb) * u128::from(limb);
        for (slot, half) in pair.iter_mut().zip([own as u64, (own >> 64) as u64]) {
            carry += 2 * u128::from(*slot) + u128::from(half);
            *slot = carry as u64;
            carry >>= 64;
        }
    }
    product
}

/// Stores `product / 2^(64 n)` modulo the `n` limbs of `modulus`, given `inverse = -1 / modulus mod 2^64`.
fn reduce(product: &mut [u64], modulus: &[u64], inverse: u64, result: &mut [u32]) {
    let length = modulus.len();
    let mut overflow = false;
    for shift in 0..length {
        let factor = product[shift].wrapping_mul(inverse);
        let carry = add_multiple(&mut product[shift..], modulus, factor);
        (product[shift + length], overflow) = product[shift + length].carrying_add(carry, overflow);
    }
    let high = &mut product[length..];
    if overflow || high.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        high.iter_mut().zip(modulus).for_each(|(limb, &other)| (*limb, borrow) = limb.borrowing_sub(other, borrow));
    }
    store(high, result);
}

/// Combines `target` with `x * factor`, aligned at their ends. `apply` adds or subtracts, and tells
/// whether it wrapped. Returns the carry or borrow.
#[inline(always)]
fn combine(target: &mut [u32], x: &[u32], factor: u32, apply: impl Fn(u64, u64) -> (u64, bool)) -> u32 {
    let (odd, pairs) = target.as_rchunks_mut();
    let (x_odd, x_pairs) = x.as_rchunks();
    let carry = pairs.iter_mut().rev().zip(x_pairs.iter().rev()).fold(0, |carry: u64, (pair, &x)| {
        let product = u128::from(join(x)) * u128::from(factor) + u128::from(carry);
        let (limb, wrapped) = apply(join(*pair), product as u64);
        *pair = split(limb);
        (product >> 64) as u64 + u64::from(wrapped)
    });
    let ([word], &[x]) = (odd, x_odd) else { return carry as u32 };
    let product = u64::from(x) * u64::from(factor) + carry;
    let (limb, wrapped) = apply(join([*word, 0]), product << 32);
    *word = split(limb)[0];
    split(product)[0] + u32::from(wrapped)
}

extern "C" fn multiply_words(x: Words, x_length: i32, y: Words, y_length: i32, mut result: Words) -> Ref {
    let x = x.part(0, x_length);
    let y = y.part(0, y_length);
    let (long, short) = if x.len() < y.len() { (y, x) } else { (x, y) };
    let product = result.part_mut(0, x_length + y_length);
    if short.len() < SHORT_FACTOR && product.len() == long.len() + short.len() {
        product.fill(0);
        for (index, &factor) in short.iter().enumerate().rev() {
            product[index] = combine(&mut product[index + 1..][..long.len()], long, factor, u64::overflowing_add);
        }
    } else {
        Scratch::with(x.len() + y.len(), |mut scratch| store(multiply(&mut scratch, long, short), product));
    }
    result.0
}

extern "C" fn square_words(x: Words, length: i32, mut result: Words) -> Ref {
    let x = x.part(0, length);
    let product = result.part_mut(0, 2 * length);
    Scratch::with(2 * x.len(), |mut scratch| store(square(&mut scratch, x), product));
    result.0
}

/// Works on copies, since the arrays may move at the poll after each row.
fn multiply_long<'t>(t: &Running, x: Obj, x_length: i32, y: Obj, y_length: i32, result: Obj<'t>) -> JResult<Obj<'t>> {
    let words = |array: Obj| array.elements::<i32>() as *mut [u32];
    let x_range = array::range(t, x, 0, x_length)?;
    let y_range = array::range(t, y, 0, y_length)?;
    let product_range = array::range(t, result, 0, x_length + y_length)?;
    Scratch::with(product_range.len(), |mut scratch| {
        // SAFETY: both are read before the first poll.
        let (x, y) = unsafe { (scratch.load(&(&*words(x))[x_range]), scratch.load(&(&*words(y))[y_range])) };
        let (long, short) = if x.len() < y.len() { (y, x) } else { (x, y) };
        let product = scratch.take(x.len() + y.len());
        for (shift, &factor) in short.iter().enumerate() {
            product[shift + long.len()] = add_multiple(&mut product[shift..], long, factor);
            t.poll()?;
        }
        // SAFETY: no poll follows.
        store(product, unsafe { &mut (&mut *words(result))[product_range] });
        Ok(result)
    })
}

fn square_long<'t>(t: &Running, x: Obj, length: i32, result: Obj<'t>) -> JResult<Obj<'t>> {
    multiply_long(t, x, length, x, length, result)
}

/// `offset` counts from the end of `sum`.
extern "C" fn add_multiple_at(mut sum: Words, x: Words, offset: i32, length: i32, factor: u32) -> u32 {
    let start = sum.len() as i32 - offset - length;
    combine(sum.part_mut(start, length), x.part(0, length), factor, u64::overflowing_add)
}

/// `offset` is that of the word above the ones that change.
extern "C" fn subtract_multiple_at(_: Ref, mut target: Words, x: Words, factor: u32, length: i32, offset: i32) -> u32 {
    combine(target.part_mut(offset + 1, length), x.part(0, length), factor, u64::overflowing_sub)
}

extern "C" fn montgomery_multiply(
    x: Words,
    y: Words,
    modulus: Words,
    length: i32,
    inverse: u64,
    mut out: Words,
) -> Ref {
    Scratch::with(3 * length as usize, |mut scratch| {
        let product = multiply(&mut scratch, x.part(0, length), y.part(0, length));
        reduce(product, scratch.load(modulus.part(0, length)), inverse, out.part_mut(0, length));
    });
    out.0
}

extern "C" fn montgomery_square(x: Words, modulus: Words, length: i32, inverse: u64, mut out: Words) -> Ref {
    Scratch::with(2 * length as usize, |mut scratch| {
        let product = square(&mut scratch, x.part(0, length));
        reduce(product, scratch.load(modulus.part(0, length)), inverse, out.part_mut(0, length));
    });
    out.0
}
