//! The callbacks of LLVM's SanitizerCoverage: which blocks ran, and how comparisons came out.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use crate::data::Output;

const COMPARISON_SLOTS: usize = 1 << 16;
const MOST_TOUCHED: usize = 1 << 16;
/// A made-up step that runs so many blocks is taken for endless. That is a tenth of a second or two.
const MOST_BLOCKS: usize = 20_000_000;
/// Marks an entry of `TOUCHED` as a comparison's slot rather than a block's number.
const COMPARISON: u32 = 1 << 31;

static MEASURING: AtomicBool = AtomicBool::new(false);
/// One guard for each block, which serves as its counter.
static GUARDS: AtomicUsize = AtomicUsize::new(0);
/// For each block, its address and whether it starts a function.
static BLOCKS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static SITES: [AtomicUsize; COMPARISON_SLOTS] = [const { AtomicUsize::new(0) }; COMPARISON_SLOTS];
static OUTCOMES: [AtomicU32; COMPARISON_SLOTS] = [const { AtomicU32::new(0) }; COMPARISON_SLOTS];
static TOUCHED: [AtomicU32; MOST_TOUCHED] = [const { AtomicU32::new(0) }; MOST_TOUCHED];
static TOUCHED_COUNT: AtomicUsize = AtomicUsize::new(0);
/// How many more blocks the step may run.
static FUEL: AtomicUsize = AtomicUsize::new(usize::MAX);

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "_mh_execute_header")]
    static __executable_start: u8;
}

pub fn offset(address: usize) -> usize {
    address.wrapping_sub(&raw const __executable_start as usize)
}

fn touch(entry: u32) -> bool {
    let Some(place) = TOUCHED.get(TOUCHED_COUNT.fetch_add(1, Relaxed)) else {
        return false;
    };
    place.store(entry, Relaxed);
    true
}

fn touched() -> impl ExactSizeIterator<Item = (u32, &'static AtomicU32)> {
    TOUCHED[..TOUCHED_COUNT.load(Relaxed).min(MOST_TOUCHED)]
        .iter()
        .map(|entry| match entry.load(Relaxed) {
            // SAFETY: the number came from a guard's address, and guards are static.
            block if block & COMPARISON == 0 => (block, unsafe {
                &*(GUARDS.load(Relaxed) as *const AtomicU32).add(block as usize)
            }),
            entry => {
                let slot = (entry & !COMPARISON) as usize;
                (
                    offset(SITES[slot].load(Relaxed)) as u32 | COMPARISON,
                    &OUTCOMES[slot],
                )
            }
        })
}

pub fn reset(measure: bool) {
    touched().for_each(|(_, counter)| counter.store(0, Relaxed));
    TOUCHED_COUNT.store(0, Relaxed);
    resume(measure);
}

pub fn set_bounded(is_bounded: bool) {
    FUEL.store(if is_bounded { MOST_BLOCKS } else { usize::MAX }, Relaxed);
}

pub fn pause() {
    MEASURING.store(false, Relaxed);
}

pub fn resume(measure: bool) {
    MEASURING.store(measure, Relaxed);
}

/// Each block with its count, and each comparison's address with its outcomes.
pub fn write_hits(out: &mut Output) {
    let hits = touched();
    out.number(hits.len());
    for (site, counter) in hits {
        out.number(site as usize);
        out.number(counter.load(Relaxed) as usize);
    }
}

/// For each block its address, with a bit below it that tells whether it starts a function.
pub fn write_blocks(out: &mut Output) {
    let [start, end] = [&BLOCKS[0], &BLOCKS[1]].map(|bound| bound.load(Relaxed));
    for entry in (start..end).step_by(size_of::<[usize; 2]>()) {
        // SAFETY: LLVM gave these bounds for its table of pairs.
        let [address, flags] = unsafe { *(entry as *const [usize; 2]) };
        out.number(offset(address) << 1 | flags & 1);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard_init(start: usize, _end: usize) {
    GUARDS.store(start, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_pcs_init(start: usize, end: usize) {
    BLOCKS[0].store(start, Relaxed);
    BLOCKS[1].store(end, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard(guard: &AtomicU32) {
    match FUEL.load(Relaxed) {
        0 => crate::give_up(),
        usize::MAX => {}
        fuel => FUEL.store(fuel - 1, Relaxed),
    }
    if !MEASURING.load(Relaxed) {
        return;
    }
    let count = guard.load(Relaxed);
    let block = (std::ptr::from_ref(guard) as usize - GUARDS.load(Relaxed)) / size_of::<u32>();
    if count > 0 || touch(block as u32) {
        guard.store(count.saturating_add(1), Relaxed);
    }
}

/// The arms of a `match` are blocks already.
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_switch(_value: u64, _cases: usize) {}

/// Outcome bits: equal, one below, one above.
extern "C" fn compared<const BITS: u32>(left: u64, right: u64, site: usize) {
    let all_ones = u64::MAX >> (64 - BITS);
    let outcome = match left.wrapping_sub(right) & all_ones {
        _ if !MEASURING.load(Relaxed) => return,
        0 => 1,
        1 => 4,
        difference if difference == all_ones => 2,
        _ => return crate::operands::note(left & all_ones, right & all_ones),
    };
    let first = site.wrapping_mul(0x9E37_79B9) >> 8;
    for slot in (first..first + 64).map(|slot| slot % COMPARISON_SLOTS) {
        let held = SITES[slot].load(Relaxed);
        if held == site
            || (held == 0
                && SITES[slot]
                    .compare_exchange(0, site, Relaxed, Relaxed)
                    .is_ok())
        {
            let seen = OUTCOMES[slot].load(Relaxed);
            if seen != 0 || touch(slot as u32 | COMPARISON) {
                OUTCOMES[slot].store(seen | outcome, Relaxed);
            }
            return;
        }
    }
}

/// Passes the return address on as a third argument, since stable Rust cannot ask for it.
macro_rules! comparisons {
    ($($bits:literal: $($name:ident)*;)*) => {$($(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("mov rdx, [rsp]", "jmp {}", sym compared::<$bits>);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("mov x2, x30", "b {}", sym compared::<$bits>);
        }
    )*)*};
}

comparisons! {
    8: __sanitizer_cov_trace_cmp1 __sanitizer_cov_trace_const_cmp1;
    16: __sanitizer_cov_trace_cmp2 __sanitizer_cov_trace_const_cmp2;
    32: __sanitizer_cov_trace_cmp4 __sanitizer_cov_trace_const_cmp4;
    64: __sanitizer_cov_trace_cmp8 __sanitizer_cov_trace_const_cmp8;
}
