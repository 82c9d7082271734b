//! The block cipher modes ECB, CBC and CTR, and GCM's hash.
//!
//! A mode is replaced whole, so that AES gets many blocks at a time. The same modes serve the other
//! ciphers, whose blocks go back to Java. Data is worked on in a copy, since input and output may
//! be one array.

use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, BlockModeEncrypt, InnerIvInit, KeyInit};
use aes::{Aes128, Aes192, Aes256, Block};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use vm::native::Binding;
use vm::{JResult, Obj, Running, args, array, call, leaves, natives};

use super::Array;
use crate::lang::field;

/// How many bytes are copied out at a time. It is a multiple of each block size.
const STRETCH: i32 = 1 << 14;
const AES_BLOCK: usize = 16;

pub static NATIVES: &[Binding] = natives!(
    "com/sun/crypto/provider/ElectronicCodeBook" {
        "implECBEncrypt([BII[BI)I" => |t: &Running, mode, input, from, count, output, to| {
            transform(t, mode, (input, from), count, (output, to), Cipher::encrypt)
        },
        "implECBDecrypt([BII[BI)I" => |t: &Running, mode, input, from, count, output, to| {
            transform(t, mode, (input, from), count, (output, to), Cipher::decrypt)
        },
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt([BII[BI)I" => |t: &Running, mode, input, from, count, output, to| {
            transform(t, mode, (input, from), count, (output, to), |cipher, t, data| encrypt_chained(t, mode, cipher, data))
        },
        "implDecrypt([BII[BI)I" => |t: &Running, mode, input, from, count, output, to| {
            transform(t, mode, (input, from), count, (output, to), |cipher, t, data| decrypt_chained(t, mode, cipher, data))
        },
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt([BII[BI)I" => |t: &Running, mode, input, from, count, output, to| {
            transform(t, mode, (input, from), count, (output, to), |cipher, t, data| apply_counter(t, mode, cipher, data))
        },
    }
);

pub static LEAVES: &[Binding] = leaves!("com/sun/crypto/provider/GHASH" {
    "processBlocks([BII[J[J)V" => hash_blocks,
});

enum Cipher<'t> {
    Aes128(Aes128),
    Aes192(Aes192),
    Aes256(Aes256),
    Java(Obj<'t>),
}

impl<'t> Cipher<'t> {
    fn of(t: &Running, mode: Obj<'t>) -> JResult<Cipher<'t>> {
        let cipher = field(t, mode, "embeddedCipher")?;
        if &*cipher.class().name != "com/sun/crypto/provider/AESCrypt" {
            return Ok(Cipher::Java(cipher));
        }
        // SAFETY: there is no safepoint while the key is expanded.
        let key = unsafe { &*field(t, cipher, "lastKey")?.elements::<u8>() };
        let expanded = match key.len() {
            16 => Aes128::new_from_slice(key).map(Cipher::Aes128),
            24 => Aes192::new_from_slice(key).map(Cipher::Aes192),
            _ => Aes256::new_from_slice(key).map(Cipher::Aes256),
        };
        Ok(expanded.unwrap_or(Cipher::Java(cipher)))
    }

    fn encrypt(&self, t: &Running, data: &mut [u8]) -> JResult<()> {
        match self {
            Cipher::Aes128(aes) => aes.encrypt_blocks(blocks(data)),
            Cipher::Aes192(aes) => aes.encrypt_blocks(blocks(data)),
            Cipher::Aes256(aes) => aes.encrypt_blocks(blocks(data)),
            Cipher::Java(cipher) => in_java(t, *cipher, "encryptBlock([BI[BI)V", data)?,
        }
        Ok(())
    }

    fn decrypt(&self, t: &Running, data: &mut [u8]) -> JResult<()> {
        match self {
            Cipher::Aes128(aes) => aes.decrypt_blocks(blocks(data)),
            Cipher::Aes192(aes) => aes.decrypt_blocks(blocks(data)),
            Cipher::Aes256(aes) => aes.decrypt_blocks(blocks(data)),
            Cipher::Java(cipher) => in_java(t, *cipher, "decryptBlock([BI[BI)V", data)?,
        }
        Ok(())
    }
}

fn blocks(data: &mut [u8]) -> &mut [Block] {
    Block::slice_as_chunks_mut(data).0
}

fn in_java(t: &Running, cipher: Obj, signature: &str, data: &mut [u8]) -> JResult<()> {
    let class = cipher.class();
    let method = class.method_named(signature);
    t.scope(|t| {
        let size: i32 = call::method(t, class.method_named("getBlockSize()I"), args![cipher])?;
        let input = array::of(t, data)?;
        let output = array::of(t, data)?;
        for at in (0..data.len() as i32).step_by(size as usize) {
            call::method::<()>(t, method, args![cipher, input, at, output, at])?;
        }
        data.copy_from_slice(&output.to_vec());
        Ok(())
    })
}

/// Passes `count` bytes from one array and position to another through `work`.
fn transform<'t>(
    t: &Running,
    mode: Obj<'t>,
    (input, from): (Obj, i32),
    count: i32,
    (output, to): (Obj, i32),
    work: impl Fn(&Cipher<'t>, &Running, &mut [u8]) -> JResult<()>,
) -> JResult<i32> {
    let cipher = Cipher::of(t, mode)?;
    for done in (0..count).step_by(STRETCH as usize) {
        let mut data = array::read(t, input, from + done, STRETCH.min(count - done))?;
        t.scope(|t| work(&cipher, t, &mut data))?;
        array::write(t, output, to + done, &data)?;
        t.poll()?;
    }
    Ok(count)
}

fn xor(data: &mut [u8], mask: &[u8]) {
    data.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

fn chain_aes(aes: impl BlockCipherEncrypt<BlockSize = U16>, previous: &[u8], data: &mut [u8]) {
    let previous = Block::try_from(previous).expect("a mode keeps one block");
    cbc::Encryptor::inner_iv_init(aes, &previous).encrypt_blocks(blocks(data));
}

/// The mode's `r` holds the last block of ciphertext.
fn encrypt_chained(t: &Running, mode: Obj, cipher: &Cipher, data: &mut [u8]) -> JResult<()> {
    let chain = field(t, t.local(mode), "r")?;
    let first = chain.to_vec::<u8>();
    match cipher {
        Cipher::Aes128(aes) => chain_aes(aes, &first, data),
        Cipher::Aes192(aes) => chain_aes(aes, &first, data),
        Cipher::Aes256(aes) => chain_aes(aes, &first, data),
        Cipher::Java(_) => {
            let mut previous = &first[..];
            for block in data.chunks_exact_mut(first.len()) {
                xor(block, previous);
                cipher.encrypt(t, block)?;
                previous = block;
            }
        }
    }
    array::write(t, chain, 0, &data[data.len() - first.len()..])
}

fn decrypt_chained(t: &Running, mode: Obj, cipher: &Cipher, data: &mut [u8]) -> JResult<()> {
    let chain = field(t, t.local(mode), "r")?;
    let shifted = [&chain.to_vec(), &*data].concat();
    cipher.decrypt(t, data)?;
    xor(data, &shifted);
    array::write(t, chain, 0, &shifted[data.len()..])
}

/// The mode's `encryptedCounter` holds the last block of key stream, of which `used` bytes are spent.
fn apply_counter(t: &Running, mode: Obj, cipher: &Cipher, data: &mut [u8]) -> JResult<()> {
    let mode = t.local(mode);
    let counter = field(t, mode, "counter")?;
    let last = field(t, mode, "encryptedCounter")?;
    let mut stream = last.to_vec::<u8>();
    let used = mode.get::<i32>("used") as usize;
    let size = stream.len();
    let end = used + data.len();
    // A block shorter than 16 bytes counts in the high bytes of the number, and so wraps with it.
    let mut bytes = [0; AES_BLOCK];
    bytes[..size].copy_from_slice(&counter.to_vec());
    let mut next = u128::from_be_bytes(bytes);
    let one = 1 << (8 * (AES_BLOCK - size));
    let length = end.next_multiple_of(size);
    stream.resize(length + AES_BLOCK, 0);
    for at in (size..length).step_by(size) {
        stream[at..][..AES_BLOCK].copy_from_slice(&next.to_be_bytes());
        next = next.wrapping_add(one);
    }
    cipher.encrypt(t, &mut stream[size..length])?;
    xor(data, &stream[used..]);
    mode.set("used", (end + size - length) as i32);
    array::write(t, last, 0, &stream[length - size..length])?;
    array::write(t, counter, 0, &next.to_be_bytes()[..size])
}

/// The state and the key are each two big-endian halves.
extern "C" fn hash_blocks(input: Array<u8>, from: i32, count: i32, mut state: Array<u64>, key: Array<u64>) {
    let join = |high: u64, low: u64| (u128::from(high) << 64 | u128::from(low)).to_be_bytes();
    let blocks = Block::slice_as_chunks(input.part(from, count * AES_BLOCK as i32)).0;
    let ([first, rest @ ..], [high, low], &[key_high, key_low]) = (blocks, state.part_mut(0, 2), key.part(0, 2)) else {
        return;
    };
    // A fresh hash continues from a state when that is added to its first block.
    let mut hash = GHash::new(&join(key_high, key_low).into());
    let mut first = *first;
    xor(&mut first, &join(*high, *low));
    hash.update(&[first]);
    hash.update(rest);
    let result = u128::from_be_bytes(hash.finalize().into());
    *high = (result >> 64) as u64;
    *low = result as u64;
}
