//! What the targets share: a class hierarchy, and all that the VM asks of a parsed class.
//!
//! A front end may refuse anything, but must not panic, and code that it accepts must keep the
//! promises on which the interpreter and the collector rely.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use bytecode::{Access, Bytes, ClassDef, ClassError, ClassFacts, Declaration, Hierarchy, Liveness};
use classfile::Image;

static IMAGE: LazyLock<Image> = LazyLock::new(|| {
    let home = std::env::var("TIERUP_JAVA_HOME").expect("TIERUP_JAVA_HOME must name a Java 25 runtime");
    Image::new(Bytes::new(std::fs::read(format!("{home}/lib/modules")).unwrap())).unwrap()
});

thread_local! {
    static KNOWN: RefCell<HashMap<String, ClassFacts>> = RefCell::default();
}

/// The class library. Any other name is a direct subclass of `Object`, so that verification goes on.
struct Library;

impl Hierarchy for Library {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        let Some((_, bytes)) = IMAGE.class(name) else {
            return Ok(ClassFacts { superclass: Some("java/lang/Object".into()), is_interface: false });
        };
        let read = || {
            let class = classfile::parse(bytes, true).unwrap();
            ClassFacts { superclass: class.superclass, is_interface: class.access.contains(Access::INTERFACE) }
        };
        Ok(KNOWN.with_borrow_mut(|known| known.entry(name.to_owned()).or_insert_with(read).clone()))
    }

    fn is_foreign_protected(&mut self, _: &str, name: &str, _: &str) -> Result<bool, ClassError> {
        Ok(matches!(name, "clone" | "finalize"))
    }
}

/// Reflects on a class, verifies it and translates its methods.
pub fn exercise(class: &ClassDef) {
    let fields = (0..class.fields.len()).map(Declaration::Field);
    let methods = (0..class.methods.len()).map(Declaration::Method);
    let components = (0..class.record_components.as_ref().map_or(0, Vec::len)).map(Declaration::RecordComponent);
    for declaration in fields.chain(methods).chain(components).chain([Declaration::Class]) {
        class.body.metadata(declaration);
    }
    (0..8).for_each(|index| drop(class.body.pool_entry(index)));
    if class.body.verify(class, &mut Library).is_err() {
        return;
    }
    for (index, method) in class.methods.iter().enumerate() {
        if !method.access.intersects(Access::ABSTRACT | Access::NATIVE)
            && let Ok(code) = class.body.translate(class, index, &mut Library)
        {
            let arguments: Vec<_> = method.argument_kinds().collect();
            code.check(&arguments).unwrap_or_else(|fault| panic!("{}: {fault}\n{code}", method.name));
            let liveness = Liveness::new(&code);
            assert!(liveness.live(0).all(|reg| usize::from(reg) < arguments.len()), "an unset register is live");
            for (_, &offset) in code.ops.iter().zip(&code.offsets).filter(|(op, _)| op.can_throw()).take(4) {
                class.body.explain_null(class, index, offset);
            }
        }
    }
}
