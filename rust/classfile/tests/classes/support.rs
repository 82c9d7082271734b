//! The class library as test input, and a hierarchy over it.

use std::collections::HashMap;
use std::rc::Rc;

use bytecode::{Access, Bytes, ClassDef, ClassError, ClassFacts, Code, Hierarchy};
use tierup_classfile::{Image, parse};

pub struct Library {
    pub image: Image,
    /// Class files beside the image's.
    pub extra: HashMap<String, Bytes>,
    /// The class under verification.
    pub current: String,
    /// Every class that a verifier has asked about.
    pub asked: Vec<String>,
    parsed: HashMap<String, Rc<ClassDef>>,
}

fn package(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(package, _)| package)
}

impl Library {
    pub fn open() -> Library {
        let home = std::env::var("TIERUP_JAVA_HOME").expect("TIERUP_JAVA_HOME must name a Java 25 runtime");
        let image = Image::new(Bytes::new(std::fs::read(format!("{home}/lib/modules")).unwrap())).unwrap();
        Library { image, extra: HashMap::new(), current: String::new(), asked: Vec::new(), parsed: HashMap::new() }
    }

    pub fn bytes(&self, name: &str) -> Option<Bytes> {
        self.extra.get(name).cloned().or_else(|| Some(self.image.class(name)?.1))
    }

    pub fn load(&mut self, name: &str) -> Result<Rc<ClassDef>, ClassError> {
        if !self.parsed.contains_key(name) {
            let bytes = self.bytes(name).ok_or(ClassError::Missing(name.into()))?;
            self.parsed.insert(name.to_owned(), Rc::new(parse(bytes, true)?));
        }
        Ok(self.parsed[name].clone())
    }

    /// Checks, verifies and translates a class, and panics if the result breaks the rules of register code.
    pub fn link(&mut self, bytes: Bytes) -> Result<Vec<Code>, ClassError> {
        let class = parse(bytes, false)?;
        self.current = class.name.to_string();
        class.body.verify(&class, self)?;
        let concrete = class.methods.iter().enumerate();
        let concrete = concrete.filter(|(_, method)| !method.access.intersects(Access::ABSTRACT | Access::NATIVE));
        concrete
            .map(|(index, method)| {
                let code = class.body.translate(&class, index, self)?;
                if let Err(fault) = code.check(&method.argument_kinds().collect::<Vec<_>>()) {
                    panic!("{}.{}{}: {fault}\n{code}", class.name, method.name, method.descriptor);
                }
                Ok(code)
            })
            .collect()
    }
}

impl Hierarchy for Library {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        self.asked.push(name.to_owned());
        let class = self.load(name)?;
        Ok(ClassFacts { superclass: class.superclass.clone(), is_interface: class.access.contains(Access::INTERFACE) })
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool, ClassError> {
        let class = self.load(class)?;
        let fields = class.fields.iter().map(|field| (&field.name, &field.descriptor, field.access));
        let methods = class.methods.iter().map(|method| (&method.name, &method.descriptor, method.access));
        match (fields.chain(methods).find(|member| (&**member.0, &**member.1) == (name, descriptor)), &class.superclass)
        {
            (Some((.., access)), _) => {
                Ok(access.contains(Access::PROTECTED) && package(&class.name) != package(&self.current))
            }
            (None, Some(parent)) => self.is_foreign_protected(parent, name, descriptor),
            (None, None) => Ok(false),
        }
    }
}
