//! Surviving an access to a mapped page that its file no longer has, or has no room for.
//!
//! The system reports that by `SIGBUS`. The handler, which the first mapping installs, steps over the instruction and
//! marks the thread, whose next poll throws. The mapping stays as it is, so every later access faults too, and works
//! again once the file has grown. Any other `SIGBUS` goes to the handler that was there before.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use libc::{SIG_DFL, SIG_IGN, SIGBUS, mcontext_t, siginfo_t, ucontext_t};
use vm::{Lock, Vm};
use yaxpeax_x86::amd64::{InstDecoder, Instruction, Opcode, Operand, register_class};

/// The mappings of all VMs, by their starts. No holder of the lock touches one, so the handler may take it.
static GUARDED: Lock<BTreeMap<usize, (usize, Weak<Vm>)>> = Lock::new(BTreeMap::new());
/// The handler from before, and whether it takes three arguments.
static EARLIER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static EARLIER_TAKES_INFO: AtomicBool = AtomicBool::new(false);
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static FAULT_COUNT: Cell<usize> = const { Cell::new(0) };
}

/// A shorter range is over soon even if every instruction faults.
const SHORTEST_PROBED: usize = 4096;
const LONGEST_INSTRUCTION: usize = 15;
/// Where a signal's context has each register, by hardware number.
const REGISTERS: [c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11,
        REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

/// Faults in a range are the VM's for as long as this lives.
pub struct Guard(usize);

impl Guard {
    pub fn new(vm: &Arc<Vm>, range: Range<usize>) -> Guard {
        let mut guarded = GUARDED.lock();
        install();
        guarded.insert(range.start, (range.end, Arc::downgrade(vm)));
        Guard(range.start)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        GUARDED.lock().remove(&self.0);
    }
}

/// Whether a range ends past the end of a mapped file, in which case the thread will throw. A bulk operation asks
/// first, since stepping over all its accesses would take long.
///
/// # Safety
/// The range is memory that Java may use.
#[inline]
pub unsafe fn is_cut_short(start: *const u8, length: usize) -> bool {
    if length < SHORTEST_PROBED || !IS_INSTALLED.load(Ordering::Relaxed) {
        return false;
    }
    // SAFETY: the byte is in the range. The count is read as volatile because the handler changes it.
    FAULT_COUNT.with(|count| unsafe {
        let before = count.as_ptr().read_volatile();
        start.add(length - 1).read_volatile();
        count.as_ptr().read_volatile() != before
    })
}

/// A handler that came after ours may lead back to it, so it is left alone. One that has gone may have taken ours
/// with it.
fn install() {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that the flag says.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGBUS, std::ptr::null(), &mut action);
        if IS_INSTALLED.swap(true, Ordering::Relaxed) && !matches!(action.sa_sigaction, SIG_DFL | SIG_IGN) {
            return;
        }
        EARLIER_TAKES_INFO.store(action.sa_flags & libc::SA_SIGINFO != 0, Ordering::SeqCst);
        EARLIER.store(action.sa_sigaction, Ordering::SeqCst);
        action.sa_sigaction = handle as *const () as usize;
        // Not on an alternate stack, which may be too small for the decoder.
        action.sa_flags = libc::SA_SIGINFO | (action.sa_flags & libc::SA_RESTART);
        libc::sigaction(SIGBUS, &action, std::ptr::null_mut());
    }
}

/// # Safety
/// Only the system calls it.
unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a description and a context, and a fault's description has an address.
    unsafe {
        let errno = *libc::__errno_location();
        let is_fault = (*info).si_code > 0;
        let owner = is_fault.then(|| owner_of((*info).si_addr() as usize)).flatten();
        if owner.is_some_and(|vm| vm.note_fault()) && step_over(&mut (*context.cast::<ucontext_t>()).uc_mcontext) {
            FAULT_COUNT.set(FAULT_COUNT.get().wrapping_add(1));
        } else {
            pass_on(signal, info, context);
        }
        *libc::__errno_location() = errno;
    }
}

fn owner_of(address: usize) -> Option<Arc<Vm>> {
    let guarded = GUARDED.lock();
    let (_, (end, vm)) = guarded.range(..=address).next_back()?;
    (address < *end).then(|| vm.upgrade())?
}

/// # Safety
/// The context is that of a fault in an access to data.
unsafe fn step_over(context: &mut mcontext_t) -> bool {
    let code = context.gregs[libc::REG_RIP as usize] as *const u8;
    // The page may end with the instruction, so no more is read than the decoder asks for.
    let decoded = (1..=LONGEST_INSTRUCTION).find_map(|length| {
        // SAFETY: no shorter run of bytes is an instruction, so these belong to the one that the processor fetched.
        let bytes = unsafe { std::slice::from_raw_parts(code, length) };
        Some((InstDecoder::default().decode_slice(bytes).ok()?, length))
    });
    let Some((instruction, length)) = decoded else { return false };
    if let Some(register) = overwritten_register(&instruction) {
        context.gregs[REGISTERS[register] as usize] = 0;
    }
    context.gregs[libc::REG_RIP as usize] += length as i64;
    true
}

/// The register that a load would have filled. Code may rely on the range of its value, so it cannot keep the old one.
fn overwritten_register(instruction: &Instruction) -> Option<usize> {
    use Opcode::{LZCNT, MOV, MOVBE, MOVSX, MOVSXD, MOVZX, POPCNT, SARX, SHLX, SHRX, TZCNT};
    if !matches!(
        instruction.opcode(),
        MOV | MOVBE | MOVSX | MOVSXD | MOVZX | LZCNT | POPCNT | TZCNT | SARX | SHLX | SHRX
    ) {
        return None;
    }
    let Operand::Register { reg } = instruction.operand(0) else { return None };
    [register_class::D, register_class::Q].contains(&reg.class()).then(|| reg.num().into())
}

/// # Safety
/// The arguments are those of a handler.
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    type Plain = unsafe extern "C" fn(c_int);
    type WithInfo = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
    // SAFETY: the earlier handler was installed for this signal, with the signature that its flag says.
    unsafe {
        match EARLIER.load(Ordering::SeqCst) {
            // The system lets no fault be ignored.
            SIG_IGN if (*info).si_code <= 0 => {}
            SIG_DFL | SIG_IGN => {
                libc::signal(signal, SIG_DFL);
                libc::raise(signal);
            }
            handler if EARLIER_TAKES_INFO.load(Ordering::SeqCst) => {
                transmute::<usize, WithInfo>(handler)(signal, info, context)
            }
            handler => transmute::<usize, Plain>(handler)(signal),
        }
    }
}
