//! Builds a class's record: the virtual table, a block of methods for each interface, and the
//! perfect hash table that finds the blocks.
//!
//! Interface methods have no entry in the virtual table. A virtual call that resolves to one goes
//! through its interface's block.
//!
//! ```text
//! | ClassInfo | virtual table | block of interface A | block of interface B | hash table: interface -> block |
//! ```

use std::mem::offset_of;
use std::sync::atomic::AtomicU8;

use bytecode::{Access, MethodDef, Type};
use layout::class::{DISPLAY_SIZE, InterfaceRow, VTABLE_OFFSET, display_offset, interface_row};
use layout::object::ALIGNMENT;
use layout::{ClassId, ClassInfo, Ref, Shape};
use rustc_hash::FxHashMap;

use super::space::ClassSpace;
use super::{Class, ClassRef, LinkError, Method, MethodRef, Role};

impl Class {
    /// Gives each virtual method its index, and fills the virtual table.
    pub(crate) fn assign_indexes(&mut self) -> Result<(), LinkError> {
        let this = ClassRef::new(self);
        self.vtable = self.superclass.map_or(Vec::new(), |superclass| superclass.vtable.clone());
        let inherited = self.vtable.len();
        let mut in_interface = 0..;
        for method in self.methods.iter_mut().filter(|method| method.is_virtual()) {
            if this.is_interface() {
                method.table_index = in_interface.next();
                continue;
            }
            let is_open = |method: &Method| method.access.intersects(Access::PUBLIC | Access::PROTECTED);
            for (index, entry) in self.vtable[..inherited].iter_mut().enumerate() {
                let is_overridden = entry.matches(method.key, &method.name, &method.descriptor)
                    && (is_open(entry) || entry.holder.is_in_package_of(&this));
                if !is_overridden {
                    continue;
                }
                if entry.access.contains(Access::FINAL) {
                    let message = format!("class {} overrides final method {}", this.java_name(), **entry);
                    return Err(LinkError::incompatible(message));
                }
                *entry = MethodRef::new(method);
                method.table_index.get_or_insert(index as u32);
            }
            if method.table_index.is_none() {
                method.table_index = Some(self.vtable.len() as u32);
                self.vtable.push(MethodRef::new(method));
            }
        }
        self.vtable.shrink_to_fit();
        Ok(())
    }

    /// What an interface call of `method` runs, given the class's own candidate.
    fn implementation(&self, method: MethodRef, candidate: Option<MethodRef>) -> MethodRef {
        let fails = |error| {
            let Method { name, descriptor, access, hints, .. } = &*method;
            let definition =
                MethodDef { name: name.clone(), descriptor: descriptor.clone(), access: *access, hints: *hints };
            self.synthetic_method(&definition, Role::Fails(Box::new(error)))
        };
        match candidate {
            Some(found) if found.access.contains(Access::PUBLIC) => found,
            Some(found) => fails(LinkError::illegal_access(format!("'{}'", found.source_form()))),
            None => {
                let mut defaults = self.maximally_specific(&method.name, &method.descriptor);
                defaults.retain(|method| !method.is_abstract());
                match defaults[..] {
                    [] if method.is_abstract() => method,
                    [] => fails(LinkError::abstract_method(self, &method)),
                    [only] => only,
                    _ => {
                        let names = defaults.iter().map(|method| format!(" {}.{}", method.holder.name, method.name));
                        fails(LinkError::incompatible(format!(
                            "Conflicting default methods:{}",
                            String::from_iter(names)
                        )))
                    }
                }
            }
        }
    }

    /// The virtual table followed by the interfaces' blocks, and a row for each interface.
    fn method_tables(&self) -> (Vec<MethodRef>, Vec<InterfaceRow>) {
        let mut entries = self.vtable.clone();
        let has_instances = self.is_array() || !self.is_abstract();
        let mut by_key = FxHashMap::default();
        if has_instances && !self.all_interfaces.is_empty() {
            by_key.extend(self.vtable.iter().map(|&method| (method.key, method)));
        }
        let rows = self.all_interfaces.iter().map(|interface| {
            let start = VTABLE_OFFSET + size_of_val(&entries[..]);
            for method in interface.methods.iter().filter(|method| has_instances && method.is_virtual()) {
                let is_it = |found: &&MethodRef| found.matches(method.key, &method.name, &method.descriptor);
                let candidate = by_key
                    .get(&method.key)
                    .and_then(|found| Some(found).filter(is_it).or_else(|| self.vtable.iter().rfind(is_it)));
                entries.push(self.implementation(MethodRef::new(method), candidate.copied()));
            }
            InterfaceRow { interface: interface.id(), methods: if has_instances { start as u32 } else { 0 } }
        });
        let rows = rows.collect();
        (entries, rows)
    }

    /// Allocates and fills the record. `parent` is the next class up in displays.
    pub(crate) fn build_record(
        &mut self,
        space: &ClassSpace,
        parent: Option<ClassRef>,
        unloadable: bool,
    ) -> Option<()> {
        let (entries, rows) = self.method_tables();
        let PerfectHash { table, multiplier, shift } = perfect_hash(&rows);
        let table_offset = VTABLE_OFFSET + size_of_val(&entries[..]);
        self.record_size = table_offset + size_of_val(&table[..]);
        let id = space.allocate(self.record_size)?;
        self.record = (space.base() + id.0 as usize) as *mut ClassInfo;

        self.ancestors = parent.map_or(Vec::new(), |parent| parent.ancestors.clone());
        let depth = self.ancestors.len();
        // Interfaces and arrays of them form no tree, so they have no depth and are in no display.
        let is_primary = !self.innermost().is_interface();
        self.ancestors.extend(is_primary.then_some(id));
        let mut display = [ClassId::default(); DISPLAY_SIZE];
        display.iter_mut().zip(&self.ancestors).for_each(|(slot, &ancestor)| *slot = ancestor);
        let in_displays = is_primary && depth < DISPLAY_SIZE;

        let info = ClassInfo {
            shape: self.shape(),
            element_shift: self.element_type().map_or(0, |ty| ty.size().ilog2() as u8),
            state: AtomicU8::new(0),
            unloadable,
            instance_size: self.fields_end.next_multiple_of(ALIGNMENT as u32),
            reference_offsets: self.reference_offsets.as_ptr(),
            reference_count: self.reference_offsets.len() as u32,
            element: self.element().map_or(ClassId::default(), |element| element.id()),
            mirror: Ref::NULL,
            display,
            interfaces: self.record.wrapping_byte_add(table_offset).cast(),
            interface_multiplier: multiplier,
            interface_shift: shift,
            check_offset: if in_displays { display_offset(depth) } else { offset_of!(ClassInfo, id) } as u32,
            id,
            runtime: std::ptr::from_ref(self).cast(),
        };
        // SAFETY: the record is fresh, aligned, and as large as these three parts.
        unsafe {
            self.record.write(info);
            self.record.add(1).cast::<MethodRef>().copy_from_nonoverlapping(entries.as_ptr(), entries.len());
            self.record.byte_add(table_offset).cast::<InterfaceRow>().copy_from(table.as_ptr(), table.len());
        }
        Some(())
    }

    fn shape(&self) -> Shape {
        match (self.element_type(), &*self.name) {
            (Some(Type::Ref), _) => Shape::ReferenceArray,
            (Some(_), _) => Shape::PrimitiveArray,
            (_, "java/lang/Class") => Shape::Mirror,
            (_, "java/lang/ref/SoftReference") => Shape::SoftReference,
            (_, "java/lang/ref/WeakReference") => Shape::WeakReference,
            (_, "java/lang/ref/FinalReference") => Shape::FinalReference,
            (_, "java/lang/ref/PhantomReference") => Shape::PhantomReference,
            _ => self.superclass.map_or(Shape::Instance, |superclass| superclass.info().shape),
        }
    }
}

/// A table in which no two interfaces collide, and what `interface_row` needs to find their rows.
struct PerfectHash {
    table: Vec<InterfaceRow>,
    multiplier: u32,
    shift: u32,
}

/// Tries multipliers from a fixed sequence, and doubles the table when too many have failed.
fn perfect_hash(rows: &[InterfaceRow]) -> PerfectHash {
    const TRIES_PER_SIZE: usize = 64;
    let mut multiplier = 0x9e37_79b1_u32;
    let mut bits = rows.len().next_power_of_two().ilog2().max(1);
    loop {
        let mut table = vec![InterfaceRow::default(); 1 << bits];
        for _ in 0..TRIES_PER_SIZE {
            let claim = |row: &InterfaceRow| {
                let slot = &mut table[interface_row(row.interface, multiplier, 32 - bits)];
                std::mem::replace(slot, *row).interface == ClassId::default()
            };
            if rows.iter().all(claim) {
                return PerfectHash { table, multiplier, shift: 32 - bits };
            }
            table.fill(InterfaceRow::default());
            multiplier = multiplier.wrapping_mul(0x2c9277b5).wrapping_add(0x3779b97e) | 1;
        }
        bits += 1;
    }
}
