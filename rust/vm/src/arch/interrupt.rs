//! What a signal handler can tell of the code that it has interrupted.

unsafe extern "C" {
    // The linker gives each section whose name is an identifier these two symbols.
    static __start_tierup_exits: u8;
    static __stop_tierup_exits: u8;
    static __start_tierup_entry: u8;
    static __stop_tierup_entry: u8;
}

pub struct Interrupted {
    /// Of the next instruction.
    pub address: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    pub has_left_system_call: bool,
}

impl Interrupted {
    pub fn new(context: &libc::ucontext_t) -> Interrupted {
        let register = |index: libc::c_int| context.uc_mcontext.gregs[index as usize] as usize;
        let address = register(libc::REG_RIP);
        Interrupted {
            address,
            stack_pointer: register(libc::REG_RSP),
            frame_pointer: register(libc::REG_RBP),
            // The instruction `syscall` puts the address after it in this register.
            has_left_system_call: register(libc::REG_RCX) == address,
        }
    }
}

/// Whether an address is in one of the stubs out of compiled code.
pub fn is_in_exit_stub(address: usize) -> bool {
    (&raw const __start_tierup_exits as usize..&raw const __stop_tierup_exits as usize).contains(&address)
}

/// Whether an address is in `call_compiled`.
pub fn is_in_entry_stub(address: usize) -> bool {
    (&raw const __start_tierup_entry as usize..&raw const __stop_tierup_entry as usize).contains(&address)
}

/// How far above the stack pointer the return address is, at those instructions of compiled code where the frame pointer
/// is the caller's. `entry` is the offset of the prologue, which is `push rbp` and then `mov rbp, rsp`.
pub fn frameless_return_slot(code: &[u8], entry: usize, offset: usize) -> Option<usize> {
    const RETURN: u8 = 0xc3;
    if offset <= entry || code[offset] == RETURN {
        Some(0)
    } else {
        (offset == entry + 1).then_some(size_of::<usize>())
    }
}
