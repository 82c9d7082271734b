//! How to find the caller at each instruction of compiled code.
//!
//! Every method has the same frame, and saves no register but the frame pointer:
//!
//! ```text
//! push rbp
//! mov  rbp, rsp
//! ...
//! mov  rsp, rbp
//! pop  rbp
//! ret
//! ```

use gimli::X86_64;
use gimli::write::CallFrameInstruction::{Cfa, CfaOffset, CfaRegister, Offset, SameValue, Undefined};
use gimli::write::{Address, CommonInformationEntry, FrameDescriptionEntry, FrameTable};

use crate::description::Function;
use crate::unit::ENCODING;

const PUSH_LENGTH: u32 = 1;
const RET_LENGTH: u32 = 1;
/// Of the two instructions that open a frame.
pub const PROLOGUE_LENGTH: u32 = 4;
/// How far above the frame pointer the canonical frame address is: past the saved pointer and the return address.
pub const FRAME_TOP: i32 = 16;

/// The offsets for [`Function::returns`]. A match inside other instructions does no harm, since no thread stops there.
pub fn find_returns(code: &[u8]) -> Vec<u32> {
    const EPILOGUE: [u8; 5] = [0x48, 0x89, 0xec, 0x5d, 0xc3];
    let starts = (0..).zip(code.windows(EPILOGUE.len())).filter(|(_, bytes)| *bytes == EPILOGUE);
    starts.map(|(start, _)| start + EPILOGUE.len() as u32 - RET_LENGTH).collect()
}

pub fn add(table: &mut FrameTable, function: &Function) {
    let closed = [Cfa(X86_64::RSP, 8), SameValue(X86_64::RBP)];
    let open = [Cfa(X86_64::RBP, FRAME_TOP), Offset(X86_64::RBP, -FRAME_TOP)];

    let mut common = CommonInformationEntry::new(ENCODING, 1, -8, X86_64::RA);
    let lost = [X86_64::RBX, X86_64::R12, X86_64::R13, X86_64::R14].map(Undefined);
    for instruction in [&closed[..], &[Offset(X86_64::RA, -8)], &lost].concat() {
        common.add_instruction(instruction);
    }

    let mut entry = FrameDescriptionEntry::new(Address::Constant(function.address as u64), function.size);
    let mut from = |offset: u32, instructions: &[_]| {
        instructions.iter().cloned().for_each(|instruction| entry.add_instruction(offset, instruction));
    };
    from(function.body.start + PUSH_LENGTH, &[CfaOffset(FRAME_TOP), Offset(X86_64::RBP, -FRAME_TOP)]);
    from(function.body.start + PROLOGUE_LENGTH, &[CfaRegister(X86_64::RBP)]);
    for &offset in &function.returns {
        from(offset, &closed);
        from(offset + RET_LENGTH, &open);
    }
    from(function.body.end, &closed);

    let common = table.add_cie(common);
    table.add_fde(common, entry);
}
