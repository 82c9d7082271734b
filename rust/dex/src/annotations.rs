//! Annotations, restated as the class library expects them.
//!
//! DEX keeps what a class file has in attributes as `dalvik.annotation.*` annotations of system
//! visibility. Those become [`Relations`] and [`Metadata`]. Run-time annotations are encoded afresh
//! in the class file format, over a small pool that each class fills as reflection asks.

use std::sync::{Mutex, PoisonError};

use bytecode::{Access, Bytes, Constant, Declaration, EnclosingMethod, InnerClass, Metadata, Name, Relations, Type};

use crate::file::{DexFile, Section};
use crate::reader::{Reader, Result, malformed};
use crate::value::{Annotation, Value, number};

const RUNTIME: u8 = 1;
const SYSTEM: u8 = 2;

/// The lists of an annotations directory, in order.
#[derive(Clone, Copy)]
enum List {
    Fields,
    Methods,
    Parameters,
}

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Number(Type, u64),
    String(u32),
}

/// What the indexes in re-encoded annotations stand for. Index 0 is unused.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Entry>>);

impl Pool {
    fn add(&self, entry: Entry) -> usize {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.iter().position(|&known| known == entry).map(|found| found + 1).unwrap_or_else(|| {
            entries.push(entry);
            entries.len()
        })
    }

    pub fn get(&self, file: &DexFile, index: u32) -> Option<Constant> {
        match *self.0.lock().unwrap_or_else(PoisonError::into_inner).get(index.checked_sub(1)? as usize)? {
            Entry::Number(ty, bits) => Some(number(ty, bits)),
            Entry::String(index) => file.string(index).ok(),
        }
    }
}

/// Metadata whose annotations end too soon, so that reflection throws `AnnotationFormatError`.
pub fn damaged() -> Metadata {
    Metadata { annotations: Some(Bytes::new([0, 1])), ..Metadata::default() }
}

/// The annotations of one declaration.
pub struct AnnotationSet<'a> {
    file: &'a DexFile,
    runtime: Vec<Annotation>,
    /// By descriptor.
    system: Vec<(Name, Annotation)>,
}

impl<'a> AnnotationSet<'a> {
    fn read(file: &'a DexFile, offset: u32) -> Result<Self> {
        let mut set = AnnotationSet { file, runtime: Vec::new(), system: Vec::new() };
        let mut reader = file.at(offset);
        for _ in 0..if offset == 0 { 0 } else { reader.u32()? } {
            let mut item = file.at(reader.u32()?);
            match (item.u8()?, Annotation::read(&mut item, 0)?) {
                (RUNTIME, annotation) => set.runtime.push(annotation),
                (SYSTEM, annotation) => set.system.push((file.descriptor(annotation.class)?, annotation)),
                _ => {}
            }
        }
        Ok(set)
    }

    fn element<'v>(&self, annotation: &'v Annotation, name: &str) -> Option<&'v Value> {
        let is_wanted = |index: u32| self.file.name(index).is_ok_and(|found| &*found == name);
        annotation.elements.iter().find(|&&(index, _)| is_wanted(index)).map(|(_, value)| value)
    }

    /// An element of the system annotation `dalvik.annotation.<class>`.
    fn system(&self, class: &str, element: &str) -> Option<&Value> {
        let is_wanted = |found: &str| bytecode::class_name(found).strip_prefix("dalvik/annotation/") == Some(class);
        self.element(&self.system.iter().find(|(descriptor, _)| is_wanted(descriptor))?.1, element)
    }

    fn items(&self, class: &str, element: &str) -> &[Value] {
        self.system(class, element).map_or(&[], Value::items)
    }

    fn class(&self, value: &Value) -> Result<Name> {
        if let Value::Type(index) = *value { self.file.class_name(index) } else { unexpected() }
    }

    fn classes(&self, class: &str, element: &str) -> Result<Vec<Name>> {
        self.items(class, element).iter().map(|value| self.class(value)).collect()
    }

    fn text(&self, value: &Value) -> Result<Option<Name>> {
        match *value {
            Value::String(index) => self.file.name(index).map(Some),
            Value::Null => Ok(None),
            _ => unexpected(),
        }
    }

    /// A generic signature, which is kept in pieces so that they can be shared.
    fn signature(&self, pieces: &Value) -> Result<Name> {
        let join = |text: String, piece| Ok(text + &self.text(piece)?.unwrap_or_default());
        pieces.items().iter().try_fold(String::new(), join).map(Name::from)
    }

    pub fn relations(&self, this: &Name) -> Result<Relations> {
        let mut relations = Relations {
            nest_host: self.system("NestHost", "host").map(|host| self.class(host)).transpose()?,
            nest_members: self.classes("NestMembers", "classes")?,
            permitted_subclasses: Some(self.classes("PermittedSubclasses", "value")?).filter(|all| !all.is_empty()),
            ..Relations::default()
        };
        let mut outer = self.system("EnclosingClass", "value").map(|class| self.class(class)).transpose()?;
        if let Some(&Value::Method(index)) = self.system("EnclosingMethod", "value") {
            let method = self.file.method(index)?;
            let class = method.class;
            let method = Some((method.name, method.descriptor));
            relations.enclosing_method = Some(EnclosingMethod { class, method });
        }
        if let Some(name) = self.system("InnerClass", "name") {
            let simple_name = self.text(name)?;
            let access = flags(self.system("InnerClass", "accessFlags"));
            // An anonymous class is no member, even if no method encloses it.
            if let Some(class) = outer.take_if(|_| simple_name.is_none()) {
                relations.enclosing_method = Some(EnclosingMethod { class, method: None });
            }
            let access = Access::from_bits_retain(access);
            relations.inner_classes.push(InnerClass { inner: this.clone(), outer, simple_name, access });
        }
        for inner in self.classes("MemberClasses", "value")? {
            // Only the member itself records its name and flags.
            let simple_name = inner.rsplit(['$', '/']).next().map(Name::from);
            let outer = Some(this.clone());
            relations.inner_classes.push(InnerClass { inner, outer, simple_name, access: Access::empty() });
        }
        Ok(relations)
    }

    pub fn record_components(&self) -> Result<Option<Vec<(Name, Name)>>> {
        let Some(names) = self.system("Record", "componentNames") else { return Ok(None) };
        let components = names.items().iter().zip(self.items("Record", "componentTypes")).map(|pair| match pair {
            (&Value::String(name), &Value::Type(ty)) => Ok((self.file.name(name)?, self.file.descriptor(ty)?)),
            _ => unexpected(),
        });
        components.collect::<Result<_>>().map(Some)
    }

    /// The annotations of a record component, which lie inside its class's.
    fn component(&self, index: usize) -> AnnotationSet<'a> {
        let of = |element| self.items("Record", element).get(index);
        let mut set = AnnotationSet { file: self.file, runtime: Vec::new(), system: Vec::new() };
        if let Some(Value::Annotation(signature)) = of("componentSignatures") {
            set.system.push(("Ldalvik/annotation/Signature;".into(), signature.clone()));
        }
        let visibilities = of("componentAnnotationVisibilities").map_or(&[][..], Value::items);
        for (visibility, value) in visibilities.iter().zip(of("componentAnnotations").map_or(&[][..], Value::items)) {
            if let (true, Value::Annotation(annotation)) = (flags(Some(visibility)) == RUNTIME.into(), value) {
                set.runtime.push(annotation.clone());
            }
        }
        set
    }
}

fn flags(value: Option<&Value>) -> u16 {
    if let Some(&Value::Number(_, bits)) = value { bits as u16 } else { 0 }
}

fn unexpected<T>() -> Result<T> {
    malformed("an annotation has an element of the wrong type")
}

/// Writes annotations as JVMS 4.7.16 gives them.
struct Encoder<'a> {
    file: &'a DexFile,
    pool: &'a Pool,
    bytes: Vec<u8>,
}

impl Encoder<'_> {
    fn u16(&mut self, value: usize) -> Result<()> {
        u16::try_from(value)
            .map(|value| self.bytes.extend(value.to_be_bytes()))
            .or_else(|_| malformed("too many annotations"))
    }

    fn entry(&mut self, entry: Entry) -> Result<()> {
        self.u16(self.pool.add(entry))
    }

    fn descriptor(&mut self, index: u32) -> Result<()> {
        self.entry(Entry::String(self.file.descriptor_index(index)?))
    }

    fn set(&mut self, set: &AnnotationSet) -> Result<()> {
        self.u16(set.runtime.len())?;
        set.runtime.iter().try_for_each(|annotation| self.annotation(annotation))
    }

    fn annotation(&mut self, annotation: &Annotation) -> Result<()> {
        self.descriptor(annotation.class)?;
        self.u16(annotation.elements.len())?;
        annotation
            .elements
            .iter()
            .try_for_each(|(name, value)| self.entry(Entry::String(*name)).and_then(|()| self.value(value)))
    }

    fn tagged(&mut self, tag: u8) -> &mut Self {
        self.bytes.push(tag);
        self
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        match *value {
            Value::Number(ty, bits) => self.tagged(ty.descriptor().as_bytes()[0]).entry(Entry::Number(ty, bits)),
            Value::String(index) => self.tagged(b's').entry(Entry::String(index)),
            Value::Type(index) => self.tagged(b'c').descriptor(index),
            Value::Field(index) => {
                let mut field = self.file.entry(Section::Field, index)?;
                self.tagged(b'e').descriptor(field.u32()? >> 16)?;
                self.entry(Entry::String(field.u32()?))
            }
            Value::Annotation(ref annotation) => self.tagged(b'@').annotation(annotation),
            Value::Array(ref items) => {
                self.tagged(b'[').u16(items.len())?;
                items.iter().try_for_each(|item| self.value(item))
            }
            _ => unexpected(),
        }
    }
}

/// Where the annotations of one class and of its members are.
pub struct Directory<'a> {
    pub file: &'a DexFile,
    /// Of the `annotations_directory_item`, or 0 if the class has none.
    pub offset: u32,
    pub pool: &'a Pool,
}

impl<'a> Directory<'a> {
    pub fn of_class(&self) -> Result<AnnotationSet<'a>> {
        let set = if self.offset == 0 { 0 } else { self.file.at(self.offset).u32()? };
        AnnotationSet::read(self.file, set)
    }

    fn encode(&self, write: impl FnOnce(&mut Encoder) -> Result<()>) -> Result<Option<Bytes>> {
        let mut encoder = Encoder { file: self.file, pool: self.pool, bytes: Vec::new() };
        write(&mut encoder).map(|()| Some(Bytes::new(encoder.bytes)))
    }

    /// The offset that a list of the directory gives for a member, or 0.
    fn look_up(&self, list: List, member: Option<u32>) -> Result<u32> {
        if self.offset == 0 {
            return Ok(0);
        }
        let mut directory = self.file.at(self.offset);
        let sizes = &directory.list(4, Reader::u32)?[1..];
        directory.take(sizes[..list as usize].iter().map(|&size| 8 * size as usize).sum())?;
        for _ in 0..sizes[list as usize] {
            let listed = directory.u32()?;
            let offset = directory.u32()?;
            if Some(listed) == member {
                return Ok(offset);
            }
        }
        Ok(0)
    }

    /// `member` is the index of the field or method in the file's table.
    pub fn metadata(&self, declaration: Declaration, member: Option<u32>) -> Result<Metadata> {
        let listed = |list, member| AnnotationSet::read(self.file, self.look_up(list, member)?);
        let method = member.filter(|_| matches!(declaration, Declaration::Method(_)));
        let set = match declaration {
            Declaration::Class => self.of_class()?,
            Declaration::Field(_) => listed(List::Fields, member)?,
            Declaration::Method(_) => listed(List::Methods, method)?,
            Declaration::RecordComponent(index) => self.of_class()?.component(index),
        };
        let mut metadata = Metadata {
            signature: set.system("Signature", "value").map(|pieces| set.signature(pieces)).transpose()?,
            annotations: if set.runtime.is_empty() { None } else { self.encode(|encoder| encoder.set(&set))? },
            exceptions: set.classes("Throws", "value")?,
            ..Metadata::default()
        };
        if let Some(names) = set.system("MethodParameters", "names") {
            let pairs = names.items().iter().zip(set.items("MethodParameters", "accessFlags"));
            let parameters = pairs.map(|(name, access)| Ok((set.text(name)?, flags(Some(access)))));
            metadata.parameters = Some(parameters.collect::<Result<_>>()?);
        }
        if let Some(method) = method {
            metadata.parameter_annotations = self.parameter_annotations(method)?;
            metadata.annotation_default = self.annotation_default(method)?;
        }
        Ok(metadata)
    }

    fn parameter_annotations(&self, method: u32) -> Result<Option<Bytes>> {
        let offset @ 1.. = self.look_up(List::Parameters, Some(method))? else { return Ok(None) };
        let mut sets = self.file.at(offset);
        let Ok(count) = u8::try_from(sets.u32()?) else { return malformed("too many annotated parameters") };
        self.encode(|encoder| {
            encoder.bytes.push(count);
            (0..count).try_for_each(|_| encoder.set(&AnnotationSet::read(self.file, sets.u32()?)?))
        })
    }

    /// The defaults of all elements lie in one annotation on their class.
    fn annotation_default(&self, method: u32) -> Result<Option<Bytes>> {
        let set = self.of_class()?;
        let Some(Value::Annotation(defaults)) = set.system("AnnotationDefault", "value") else { return Ok(None) };
        set.element(defaults, &self.file.method(method)?.name)
            .map_or(Ok(None), |value| self.encode(|encoder| encoder.value(value)))
    }
}
