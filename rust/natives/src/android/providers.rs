//! Android's security providers, which join the end of the library's list when that is first made.
//!
//! They are instances of the layer's `tierup.android.Provider`, and take their services from Bouncy Castle if the class
//! path has it. If it does not, the errors for what only Bouncy Castle has say how to add it.

use vm::class::{self, Definition};
use vm::native::Binding;
use vm::{JResult, Obj, Running, Value, args, instance, intercept, library, natives, string};

use super::framework::can_find;

const NAMES: [&str; 2] = ["AndroidOpenSSL", "BC"];
const PROVIDER: &str = "tierup/android/Provider";
const CONFIG: &str = "sun/security/jca/ProviderConfig";
const LIST: &str = "sun/security/jca/ProviderList";
const BOUNCY_CASTLE: &str = "org/bouncycastle/jce/provider/BouncyCastleProvider";

/// Parts of messages, in upper case, that tell of an algorithm or a kind of parameter that Android has.
const SIGNS: &[&str] =
    &["-BC", "-OPENSSL", "PBEWITH", "ZEROBYTE", "ISO7816", "BKS", "/CCM", "GCMPARAMETERSPEC", "SPEC.IVPARAMETERSPEC"];
const ADVICE: &str = "(Android has this from Bouncy Castle: add maven:org.bouncycastle:bcprov-jdk18on:1.78.1, \
                      or its JAR, to the class path)";

static INTERCEPTS: &[Binding] = natives!(
    "sun/security/jca/ProviderList" { "fromSecurityProperties()Lsun/security/jca/ProviderList;" => first_list }
    "java/security/GeneralSecurityException" {
        "<init>(Ljava/lang/String;)V" => |t, this: Obj, message: Option<Obj>| construct(t, 1, args![this, message]),
        "<init>(Ljava/lang/String;Ljava/lang/Throwable;)V" => |t, this: Obj, message: Option<Obj>, cause: Option<Obj>| {
            construct(t, 2, args![this, message, cause])
        },
    }
);

pub(super) fn install(t: &Running) -> JResult<()> {
    INTERCEPTS.iter().try_for_each(|binding| intercept::bind(t, binding))?;
    let has_list =
        t.vm().classes.boot_loader().recorded("sun/security/jca/Providers").is_some_and(|it| it.is_initialized());
    for name in NAMES.into_iter().filter(|_| has_list) {
        let signature = "addProvider(Ljava/security/Provider;)I";
        library::call_static::<i32>(t, "java/security/Security", signature, args![provider(t, name)?])?;
    }
    Ok(())
}

fn provider<'t>(t: &'t Running, name: &str) -> JResult<Obj<'t>> {
    let boot = t.vm().classes.boot_loader();
    if boot.recorded(PROVIDER).is_none() {
        let definition = super::layer().find_class(PROVIDER).and_then(Result::ok).expect("the layer has its provider");
        class::define(t, definition, Definition::new(boot))?;
    }
    library::construct(t, PROVIDER, "(Ljava/lang/String;)V", args![string::new(t, name)?])
}

/// `ProviderList.add` would load every provider, which most programs never need.
fn first_list(t: &Running) -> JResult<Obj<'_>> {
    let list: Obj = intercept::call_body(t, &INTERCEPTS[0], &[])?;
    let mut configs = Vec::from_iter(list.get::<Option<Obj>>("configs").into_iter().flat_map(Obj::objects).flatten());
    for name in NAMES {
        configs.push(library::construct(t, CONFIG, "(Ljava/security/Provider;)V", args![provider(t, name)?])?);
    }
    let configs = instance::array(t, library::class(t, CONFIG)?, configs, Ok)?;
    library::construct(t, LIST, "([Lsun/security/jca/ProviderConfig;Z)V", args![configs, false])
}

fn construct(t: &Running, index: usize, arguments: &[Value]) -> JResult<()> {
    intercept::call_body::<()>(t, &INTERCEPTS[index], arguments)?;
    let (Value::Ref(Some(this)), Value::Ref(Some(message))) = (arguments[0], arguments[1]) else { return Ok(()) };
    let message = message.text();
    let upper = message.to_ascii_uppercase();
    let is_androids = SIGNS.iter().any(|sign| upper.contains(sign)) && !message.contains(ADVICE);
    if is_androids && !can_find(t, library::system_loader(t)?, BOUNCY_CASTLE)? {
        this.set("detailMessage", string::new(t, &format!("{message} {ADVICE}"))?);
    }
    Ok(())
}
