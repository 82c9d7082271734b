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
use vm::{JResult, Obj, Thread, args, leaves, natives};

use super::Array;
use crate::lang::field;

/// How many bytes are copied out at a time. It is a multiple of each block size.
const STRETCH: i32 = 1 << 14;
const AES_BLOCK: usize = 16;

pub static NATIVES: &[Binding] = natives!(
    "com/sun/crypto/provider/ElectronicCodeBook" {
        "implECBEncrypt([BII[BI)I" => |_: &Thread, mode, input, from, count, output, to| {
            transform(mode, (input, from), count, (output, to), Cipher::encrypt)
        },
        "implECBDecrypt([BII[BI)I" => |_: &Thread, mode, input, from, count, output, to| {
            transform(mode, (input, from), count, (output, to), Cipher::decrypt)
        },
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt([BII[BI)I" => |_: &Thread, mode, input, from, count, output, to| {
            transform(mode, (input, from), count, (output, to), |cipher, data| encrypt_chained(mode, cipher, data))
        },
        "implDecrypt([BII[BI)I" => |_: &Thread, mode, input, from, count, output, to| {
            transform(mode, (input, from), count, (output, to), |cipher, data| decrypt_chained(mode, cipher, data))
        },
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt([BII[BI)I" => |_: &Thread, mode, input, from, count, output, to| {
            transform(mode, (input, from), count, (output, to), |cipher, data| apply_counter(mode, cipher, data))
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
    fn of(mode: Obj<'t>) -> JResult<Cipher<'t>> {
        let cipher = field(mode, "embeddedCipher")?;
        if &*cipher.class().name != "com/sun/crypto/provider/AESCrypt" {
            return Ok(Cipher::Java(cipher));
        }
        // SAFETY: there is no safepoint while the key is expanded.
        let key = unsafe { &*field(cipher, "lastKey")?.elements::<u8>() };
        let expanded = match key.len() {
            16 => Aes128::new_from_slice(key).map(Cipher::Aes128),
            24 => Aes192::new_from_slice(key).map(Cipher::Aes192),
            _ => Aes256::new_from_slice(key).map(Cipher::Aes256),
        };
        Ok(expanded.unwrap_or(Cipher::Java(cipher)))
    }

    fn encrypt(&self, data: &mut [u8]) -> JResult<()> {
        match self {
            Cipher::Aes128(aes) => aes.encrypt_blocks(blocks(data)),
            Cipher::Aes192(aes) => aes.encrypt_blocks(blocks(data)),
            Cipher::Aes256(aes) => aes.encrypt_blocks(blocks(data)),
            Cipher::Java(cipher) => in_java(*cipher, "encryptBlock([BI[BI)V", data)?,
        }
        Ok(())
    }

    fn decrypt(&self, data: &mut [u8]) -> JResult<()> {
        match self {
            Cipher::Aes128(aes) => aes.decrypt_blocks(blocks(data)),
            Cipher::Aes192(aes) => aes.decrypt_blocks(blocks(data)),
            Cipher::Aes256(aes) => aes.decrypt_blocks(blocks(data)),
            Cipher::Java(cipher) => in_java(*cipher, "decryptBlock([BI[BI)V", data)?,
        }
        Ok(())
    }
}

fn blocks(data: &mut [u8]) -> &mut [Block] {
    Block::slice_as_chunks_mut(data).0
}

fn in_java(cipher: Obj, signature: &str, data: &mut [u8]) -> JResult<()> {
    let class = cipher.class();
    let method = class.method_named(signature);
    cipher.thread().scope(|t| {
        let size: i32 = t.call(class.method_named("getBlockSize()I"), args![cipher])?;
        let (input, output) = (t.primitive_array(data)?, t.primitive_array(data)?);
        for at in (0..data.len() as i32).step_by(size as usize) {
            t.call::<()>(method, args![cipher, input, at, output, at])?;
        }
        data.copy_from_slice(&output.to_vec());
        Ok(())
    })
}

/// Passes `count` bytes from one array and position to another through `work`.
fn transform<'t>(
    mode: Obj<'t>,
    (input, from): (Obj, i32),
    count: i32,
    (output, to): (Obj, i32),
    work: impl Fn(&Cipher<'t>, &mut [u8]) -> JResult<()>,
) -> JResult<i32> {
    let cipher = Cipher::of(mode)?;
    for done in (0..count).step_by(STRETCH as usize) {
        let mut data = input.read(from + done, STRETCH.min(count - done))?;
        mode.thread().scope(|_| work(&cipher, &mut data))?;
        output.write(to + done, &data)?;
        mode.thread().poll()?;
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
fn encrypt_chained(mode: Obj, cipher: &Cipher, data: &mut [u8]) -> JResult<()> {
    let chain = field(mode, "r")?;
    let first = chain.to_vec::<u8>();
    match cipher {
        Cipher::Aes128(aes) => chain_aes(aes, &first, data),
        Cipher::Aes192(aes) => chain_aes(aes, &first, data),
        Cipher::Aes256(aes) => chain_aes(aes, &first, data),
        Cipher::Java(_) => {
            let mut previous = &first[..];
            for block in data.chunks_exact_mut(first.len()) {
                xor(block, previous);
                cipher.encrypt(block)?;
                previous = block;
            }
        }
    }
    chain.write(0, &data[data.len() - first.len()..])
}

fn decrypt_chained(mode: Obj, cipher: &Cipher, data: &mut [u8]) -> JResult<()> {
    let chain = field(mode, "r")?;
    let shifted = [&chain.to_vec(), &*data].concat();
    cipher.decrypt(data)?;
    xor(data, &shifted);
    chain.write(0, &shifted[data.len()..])
}

/// The mode's `encryptedCounter` holds the last block of key stream, of which `used` bytes are spent.
fn apply_counter(mode: Obj, cipher: &Cipher, data: &mut [u8]) -> JResult<()> {
    let (counter, last) = (field(mode, "counter")?, field(mode, "encryptedCounter")?);
    let (mut stream, used) = (last.to_vec::<u8>(), mode.get::<i32>("used") as usize);
    let (size, end) = (stream.len(), used + data.len());
    // A block shorter than 16 bytes counts in the high bytes of the number, and so wraps with it.
    let mut bytes = [0; AES_BLOCK];
    bytes[..size].copy_from_slice(&counter.to_vec());
    let (mut next, one) = (u128::from_be_bytes(bytes), 1 << (8 * (AES_BLOCK - size)));
    let length = end.next_multiple_of(size);
    stream.resize(length + AES_BLOCK, 0);
    for at in (size..length).step_by(size) {
        stream[at..][..AES_BLOCK].copy_from_slice(&next.to_be_bytes());
        next = next.wrapping_add(one);
    }
    cipher.encrypt(&mut stream[size..length])?;
    xor(data, &stream[used..]);
    mode.set("used", (end + size - length) as i32);
    last.write(0, &stream[length - size..length])?;
    counter.write(0, &next.to_be_bytes()[..size])
}

/// The state and the key are each two big-endian halves.
extern "C" fn hash_blocks(input: Array<u8>, from: i32, count: i32, mut state: Array<u64>, key: Array<u64>) {
    let join = |high: u64, low: u64| (u128::from(high) << 64 | u128::from(low)).to_be_bytes();
    let blocks = Block::slice_as_chunks(input.part(from, count * AES_BLOCK as i32)).0;
    let ([first, rest @ ..], [high, low], &[key_high, key_low]) = (blocks, state.part_mut(0, 2), key.part(0, 2)) else {
        return;
    };
    // A fresh hash continues from a state when that is added to its first block.
    let (mut hash, mut first) = (GHash::new(&join(key_high, key_low).into()), *first);
    xor(&mut first, &join(*high, *low));
    hash.update(&[first]);
    hash.update(rest);
    let result = u128::from_be_bytes(hash.finalize().into());
    (*high, *low) = ((result >> 64) as u64, result as u64);
}
