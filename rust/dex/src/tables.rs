//! A file's types, methods and classes by their indexes, which is how ART's profiles name them.
//!
//! Nothing is judged here, so a class that the VM would refuse to load spoils none of the others.

use std::collections::BTreeMap;

use bytecode::Name;
use rustc_hash::FxHashSet;

use crate::code::CodeItem;
use crate::file::{DexFile, Section};
use crate::instruction::{Call, Instruction, decode};
use crate::reader::{Reader, Result, malformed};

pub struct Tables {
    /// The descriptor of each type.
    pub types: Vec<Name>,
    pub methods: Vec<MethodId>,
    /// The type of each class definition.
    pub class_defs: Vec<u32>,
    /// The methods that the file defines, each with the offset of its code, or 0.
    pub definitions: BTreeMap<u32, u32>,
}

pub struct MethodId {
    /// The type that declares it.
    pub class: u32,
    pub name: Name,
    pub descriptor: Name,
}

impl Tables {
    /// Every index in the result is within its table.
    pub fn read(file: &DexFile) -> Result<Tables> {
        let types = each(file, Section::Type, |mut entry| file.name(entry.u32()?))?;
        let prototypes = each(file, Section::Prototype, |entry| method_descriptor(file, &types, entry))?;
        let methods = each(file, Section::Method, |mut entry| {
            let class = entry.u16()?.into();
            row(&types, class, "type")?;
            let descriptor = row(&prototypes, entry.u16()?.into(), "prototype")?.clone();
            Ok(MethodId { class, name: file.name(entry.u32()?)?, descriptor })
        })?;

        let mut definitions = BTreeMap::new();
        let class_defs = each(file, Section::Class, |mut entry| {
            let class = entry.u32()?;
            row(&types, class, "type")?;
            // Its flags, superclass, interfaces, source file and annotations.
            entry.take(5 * size_of::<u32>())?;
            if let data @ 1.. = entry.u32()? {
                add_definitions(file.at(data), &methods, &mut definitions)?;
            }
            Ok(class)
        })?;
        Ok(Tables { types, methods, class_defs, definitions })
    }

    /// The types whose code may call one of the methods that `wanted` marks, some more than once. It does not decode
    /// the code, and so gives too many.
    pub fn classes_that_may_call(&self, file: &DexFile, wanted: &[bool]) -> impl Iterator<Item = u32> {
        let is_wanted = |unit: &[u8; 2]| wanted.get(usize::from(u16::from_le_bytes(*unit))) == Some(&true);
        let may_call = move |start: u32| {
            CodeItem::read(file, start).ok().is_none_or(|code| code.instructions.as_chunks().0.iter().any(is_wanted))
        };
        let suspects = self.definitions.iter().filter(move |&(_, &start)| start != 0 && may_call(start));
        suspects.map(|(&method, _)| self.methods[method as usize].class)
    }

    /// The type that each virtual or interface call in a method declares, by the call's offset.
    pub fn virtual_calls(&self, file: &DexFile, method: u32) -> Result<BTreeMap<u32, u32>> {
        let mut calls = BTreeMap::new();
        let Some(&start @ 1..) = self.definitions.get(&method) else { return Ok(calls) };
        let code = CodeItem::read(file, start)?;

        // Code has data in between, so only the flow of control tells where the instructions are.
        let mut pending = vec![0];
        for block in &code.tries {
            pending.extend(code.catches(block)?.into_iter().map(|(_, handler)| handler));
        }
        let mut seen = FxHashSet::default();
        while let Some(offset) = pending.pop() {
            if !seen.insert(offset) {
                continue;
            }
            let (instruction, next) = decode(code.instructions, offset)?;
            if let Instruction::Invoke { call: Call::Virtual | Call::Interface, method, .. } = instruction {
                calls.insert(offset, row(&self.methods, method, "method")?.class);
            }
            pending.extend(instruction.targets());
            pending.extend(instruction.falls_through().then_some(next));
        }
        Ok(calls)
    }
}

/// Reads every entry of a section.
fn each<T>(file: &DexFile, section: Section, read: impl FnMut(Reader) -> Result<T>) -> Result<Vec<T>> {
    (0..).map_while(|index| file.entry(section, index).ok()).map(read).collect()
}

fn row<'a, T>(table: &'a [T], index: u32, what: &str) -> Result<&'a T> {
    table.get(index as usize).map_or_else(|| malformed(format!("{what} index {index} is out of range")), Ok)
}

fn method_descriptor(file: &DexFile, types: &[Name], mut prototype: Reader) -> Result<Name> {
    let _shorty = prototype.u32()?;
    let result = row(types, prototype.u32()?, "type")?;
    let mut parameters = String::new();
    for parameter in file.type_list(prototype.u32()?)? {
        parameters.push_str(row(types, parameter, "type")?);
    }
    Ok(format!("({parameters}){result}").into())
}

/// Reads the methods of one `class_data_item`.
fn add_definitions(mut data: Reader, methods: &[MethodId], definitions: &mut BTreeMap<u32, u32>) -> Result<()> {
    let static_fields = data.unsigned()?;
    let instance_fields = data.unsigned()?;
    let direct_methods = data.unsigned()?;
    let virtual_methods = data.unsigned()?;
    for _ in (0..static_fields).chain(0..instance_fields) {
        let _step = data.unsigned()?;
        let _flags = data.unsigned()?;
    }
    for count in [direct_methods, virtual_methods] {
        let mut index = 0u32;
        for _ in 0..count {
            index = index.wrapping_add(data.unsigned()?);
            row(methods, index, "method")?;
            let _flags = data.unsigned()?;
            definitions.insert(index, data.unsigned()?);
        }
    }
    Ok(())
}
