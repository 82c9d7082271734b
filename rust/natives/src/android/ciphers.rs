//! Android's names for ciphers and providers that the class library has under others.

use vm::native::Binding;
use vm::{JResult, Obj, Running, args, intercept, library, natives, string};

pub static INTERCEPTS: &[Binding] = natives!("javax/crypto/Cipher" {
    "tokenizeTransformation(Ljava/lang/String;)[Ljava/lang/String;" => tokenize,
    "getInstance(Ljava/lang/String;Ljava/lang/String;)Ljavax/crypto/Cipher;" => from_provider,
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

/// Lets the default providers answer for Android's, unless the program has installed one of that name.
fn from_provider<'t>(t: &'t Running, transformation: Option<Obj<'t>>, provider: Option<Obj<'t>>) -> JResult<Obj<'t>> {
    let look_up = "getProvider(Ljava/lang/String;)Ljava/security/Provider;";
    if provider.is_some_and(|name| matches!(&*name.text(), "BC" | "AndroidOpenSSL"))
        && library::call_static::<Option<Obj>>(t, "java/security/Security", look_up, args![provider])?.is_none()
    {
        let by_default = "getInstance(Ljava/lang/String;)Ljavax/crypto/Cipher;";
        return library::call_static(t, "javax/crypto/Cipher", by_default, args![transformation]);
    }
    intercept::call_body(t, &INTERCEPTS[1], args![transformation, provider])
}
