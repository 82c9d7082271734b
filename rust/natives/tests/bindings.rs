//! Holds the bindings against the class library that `TIERUP_JAVA_HOME` names. Natives change even
//! within a release, and a binding that matches no method would otherwise go unnoticed.

use std::collections::HashSet;

use bytecode::{Access, Bytes, ClassDef, Kind, MethodDef};
use classfile::Image;
use vm::native::{Binding, Function};

fn image() -> Image {
    let home = std::env::var("TIERUP_JAVA_HOME").expect("TIERUP_JAVA_HOME must name a Java 25 runtime");
    Image::new(Bytes::new(std::fs::read(format!("{home}/lib/modules")).unwrap())).unwrap()
}

fn bindings() -> impl Iterator<Item = &'static Binding> {
    tierup_natives::all().into_iter().flatten()
}

fn class(image: &Image, name: &str) -> Option<ClassDef> {
    let android = || dex::Container::open(Bytes::new(include_bytes!("../android/layer.dex").to_vec())).unwrap();
    match image.class(name) {
        Some((_, bytes)) => Some(classfile::parse(bytes, true).unwrap()),
        None => android().find_class(name).map(Result::unwrap),
    }
}

fn signature(method: &MethodDef) -> String {
    format!("{}{}", method.name, method.descriptor)
}

fn method(image: &Image, binding: &Binding) -> Option<MethodDef> {
    class(image, binding.class)?.methods.into_iter().find(|method| signature(method) == binding.signature)
}

fn names(bindings: impl Iterator<Item = &'static Binding>) -> Vec<String> {
    bindings.map(|binding| format!("{}.{}", binding.class, binding.signature)).collect()
}

#[test]
fn every_binding_names_a_method() {
    let image = image();
    assert_eq!(names(bindings().filter(|binding| method(&image, binding).is_none())), [""; 0]);
}

#[test]
fn no_method_is_bound_twice() {
    let mut seen = HashSet::new();
    assert_eq!(names(bindings().filter(|binding| !seen.insert((binding.class, binding.signature)))), [""; 0]);
}

#[test]
fn leaves_fit_their_calling_convention() {
    let image = image();
    let fits = |method: MethodDef| {
        let (floats, others): (Vec<Kind>, Vec<Kind>) = method.argument_kinds().partition(|kind| kind.is_float());
        floats.len() <= 4 && others.len() <= 10 && !method.access.contains(Access::SYNCHRONIZED)
    };
    let leaves = bindings().filter(|binding| matches!(binding.function, Function::Leaf(_) | Function::ShortLeaf(_)));
    assert_eq!(names(leaves.filter(|binding| !method(&image, binding).is_none_or(fits))), [""; 0]);
}

#[test]
fn core_classes_have_all_their_natives() {
    let image = image();
    let bound: HashSet<_> = bindings().map(|binding| (binding.class, binding.signature.to_owned())).collect();
    for name in ["Object", "Class", "ClassLoader", "Module", "System", "Runtime", "ref/Reference", "reflect/Array"] {
        let class = class(&image, &format!("java/lang/{name}")).unwrap();
        for method in class.methods.iter().filter(|method| method.access.contains(Access::NATIVE)) {
            let is_bound = &*method.name == "registerNatives" || bound.contains(&(&*class.name, signature(method)));
            assert!(is_bound, "{name}.{} is not bound", signature(method));
        }
    }
}
