//! The DWARF for a compiled method: its lines, the methods that are inlined into it, and their variables.

use std::ops::Range;

use gimli::write::{
    self, Address, AttributeValue, Expression, FileId, LineProgram, LineString, Location, LocationList, RangeList,
    UnitEntryId,
};
use gimli::{LineEncoding, Register, X86_64, constants as dw};
use layout::call::INTEGER_ARGUMENTS;
use rustc_hash::FxHashMap;

use crate::description::{Function, Method, Place, Variable, printable};
use crate::elf::{Image, Symbol};
use crate::unit::{Attribute, ENCODING, Unit, expression, flag, name, number, of_type};
use crate::unwind::{self, FRAME_TOP, PROLOGUE_LENGTH};

/// A Java call has its callee in `rdi`.
const ARGUMENT_REGISTERS: [Register; INTEGER_ARGUMENTS] =
    [X86_64::RSI, X86_64::RDX, X86_64::RCX, X86_64::R8, X86_64::R9];

pub fn add(image: &mut Image, function: &Function) {
    let address = function.address as u64;
    image.symbols.push(Symbol { name: printable(&function.symbol), address, size: function.size.into() });
    unwind::add(&mut image.frames, function);

    let (lines, files) = line_program(function);
    let mut unit = Unit::new(&function.scopes[0].method.file, lines);
    // The offsets in the unit's lists count from this address.
    let extent = [
        (dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(address))),
        number(dw::DW_AT_high_pc, function.size as usize),
    ];
    unit.set(unit.root(), extent.clone());

    let mut entries: Vec<UnitEntryId> = Vec::new();
    let mut inlined: FxHashMap<&Method, UnitEntryId> = FxHashMap::default();
    for (scope, ranges) in function.scopes.iter().zip(scope_ranges(function)) {
        let entry = if let Some(call) = scope.inlined_at {
            let origin = *inlined.entry(&scope.method).or_insert_with(|| {
                let inline = (dw::DW_AT_inline, AttributeValue::Inline(dw::DW_INL_inlined));
                subprogram(&mut unit, &scope.method, [inline])
            });
            let attributes = [
                (dw::DW_AT_abstract_origin, AttributeValue::UnitRef(origin)),
                range_list(&mut unit, &ranges),
                (dw::DW_AT_call_file, AttributeValue::FileIndex(Some(files[call.scope]))),
                number(dw::DW_AT_call_line, call.line.unwrap_or(0) as usize),
            ];
            unit.add(entries[call.scope], dw::DW_TAG_inlined_subroutine, attributes)
        } else {
            let frame_base = expression(dw::DW_AT_frame_base, |base| base.op(dw::DW_OP_call_frame_cfa));
            subprogram(&mut unit, &scope.method, extent.iter().cloned().chain([frame_base]))
        };
        scope.variables.iter().for_each(|variable| add_variable(&mut unit, entry, variable));
        entries.push(entry);
    }
    image.dwarf.units.add(unit.dwarf);
}

/// Also gives the file of each scope.
fn line_program(function: &Function) -> (LineProgram, Vec<FileId>) {
    let text = |text: &str| LineString::String(printable(text));
    let own_file = text(&function.scopes[0].method.file);
    let mut program = LineProgram::new(ENCODING, LineEncoding::default(), text("."), None, own_file, None);
    let directory = program.default_directory();
    let files =
        Vec::from_iter(function.scopes.iter().map(|scope| program.add_file(text(&scope.method.file), directory, None)));

    // gdb puts a function's breakpoint at its second row. Here the arguments are still in their registers.
    let after_prologue = function.body.start + PROLOGUE_LENGTH;
    // gdb would give code without a line the line before it, so the table has gaps there.
    let ranges = Vec::from_iter(function.line_ranges());
    let stretches = ranges.chunk_by(|(_, line), (_, next)| line.number.is_some() == next.number.is_some());
    for stretch in stretches.filter(|stretch| stretch[0].1.number.is_some()) {
        let start = stretch[0].0.start;
        program.begin_sequence(Some(Address::Constant(function.address as u64 + u64::from(start))));
        for (range, line) in stretch {
            let has_second_row = range.start < after_prologue && after_prologue < range.end;
            for offset in [range.start].into_iter().chain(has_second_row.then_some(after_prologue)) {
                let row = program.row();
                row.address_offset = (offset - start).into();
                row.file = files[line.scope];
                row.line = line.number.unwrap_or(0).into();
                program.generate_row();
            }
        }
        program.end_sequence((stretch[stretch.len() - 1].0.end - start).into());
    }
    (program, files)
}

/// For each scope, the code that is in it or in what it has inlined.
fn scope_ranges(function: &Function) -> Vec<Vec<Range<u32>>> {
    let mut all = vec![Vec::<Range<u32>>::new(); function.scopes.len()];
    let caller = |&scope: &usize| function.scopes[scope].inlined_at.map(|call| call.scope);
    for (range, line) in function.line_ranges() {
        for scope in std::iter::successors(Some(line.scope), caller) {
            match all[scope].last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => all[scope].push(range.clone()),
            }
        }
    }
    all
}

fn range_list(unit: &mut Unit, ranges: &[Range<u32>]) -> Attribute {
    let pair = |range: &Range<u32>| write::Range::OffsetPair { begin: range.start.into(), end: range.end.into() };
    let list = unit.dwarf.ranges.add(RangeList(ranges.iter().map(pair).collect()));
    (dw::DW_AT_ranges, AttributeValue::RangeListRef(list))
}

fn subprogram(unit: &mut Unit, method: &Method, more: impl IntoIterator<Item = Attribute>) -> UnitEntryId {
    let result = Some(bytecode::result(&method.descriptor)).filter(|&result| result != "V");
    let result = result.map(|result| of_type(unit.value_type(result)));
    let attributes = [name(&method.name), flag(dw::DW_AT_external), flag(dw::DW_AT_prototyped)];
    unit.add(unit.root(), dw::DW_TAG_subprogram, attributes.into_iter().chain(result).chain(more))
}

fn add_variable(unit: &mut Unit, scope: UnitEntryId, variable: &Variable) {
    let tag = if variable.is_parameter { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
    let ty = unit.value_type(&variable.descriptor);
    let entry = unit.add(scope, tag, [name(&variable.name), of_type(ty)]);
    if !variable.places.is_empty() {
        let row = |(range, place): &(Range<u32>, Place)| Location::OffsetPair {
            begin: range.start.into(),
            end: range.end.into(),
            data: location(*place),
        };
        let list = unit.dwarf.locations.add(LocationList(variable.places.iter().map(row).collect()));
        unit.set(entry, [(dw::DW_AT_location, AttributeValue::LocationListRef(list))]);
    }
}

fn location(place: Place) -> Expression {
    let mut location = Expression::new();
    match place {
        Place::Slot(slot) => location.op_fbreg(-i64::from(FRAME_TOP) - 8 * i64::from(slot)),
        Place::IntegerArgument(index) => location.op_reg(ARGUMENT_REGISTERS[index]),
        Place::FloatArgument(index) => location.op_reg(Register(X86_64::XMM0.0 + index as u16)),
        Place::Memory(address) => location.op_addr(Address::Constant(address as u64)),
        Place::Constant(bits) => location.op_implicit_value(bits.to_le_bytes().into()),
    }
    location
}
