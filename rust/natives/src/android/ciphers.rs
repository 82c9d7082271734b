//! Android's names for ciphers that the class library has under others.

use vm::native::Binding;
use vm::{JResult, Obj, Running, args, intercept, natives, string};

pub static INTERCEPTS: &[Binding] = natives!("javax/crypto/Cipher" {
    "tokenizeTransformation(Ljava/lang/String;)[Ljava/lang/String;" => tokenize,
});

/// Splits a transformation into algorithm, mode and padding, as the library names them.
fn tokenize<'t>(t: &'t Running, transformation: Option<Obj<'t>>) -> JResult<Obj<'t>> {
    let array: Obj = intercept::call_body(t, &INTERCEPTS[0], args![transformation])?;
    let parts: Vec<String> = array.objects().flatten().map(|part| part.text().to_ascii_uppercase()).collect();
    if let [algorithm, mode, padding] = &parts[..] {
        if algorithm == "RSA" && mode == "NONE" {
            array.set_element(1, string::new(t, "ECB")?);
        }
        // The library's PKCS #5 already pads blocks of any size.
        if padding == "PKCS7PADDING" {
            array.set_element(2, string::new(t, "PKCS5Padding")?);
        }
    }
    Ok(array)
}
