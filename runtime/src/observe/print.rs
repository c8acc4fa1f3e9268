//! The print of an object: a keyed hash of each of its first words.

use super::Subject;
use crate::mix::mix;

const MAX_WORDS: usize = 16;
const WORD: usize = size_of::<u64>();

#[inline]
pub(super) fn of(subject: Subject, key: u64) -> impl ExactSizeIterator<Item = u16> {
    let size = if load::AVAILABLE {
        subject.size.min(MAX_WORDS * WORD)
    } else {
        0
    };
    (0..size.div_ceil(WORD)).map(move |position| {
        let at = position * WORD;
        let word = if size - at >= WORD {
            // SAFETY: these bytes are inside the live subject.
            unsafe { load::word(subject.address.add(at)) }
        } else {
            // SAFETY: so are these.
            (at..size).fold(0, |word, byte| {
                word << 8 | unsafe { load::byte(subject.address.add(byte)) }
            })
        };
        mix(word ^ key) as u16
    })
}

/// In Rust, reading padding or memory that another thread writes is undefined. In assembly it
/// gives some value.
#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod load {
    pub const AVAILABLE: bool = true;

    macro_rules! loads {
        ($($name:ident: $x86_64:literal, $aarch64:literal;)*) => {$(
            pub unsafe fn $name(from: *const u8) -> u64 {
                let value;
                // SAFETY: the caller passes an address that can be read.
                unsafe {
                    #[cfg(target_arch = "x86_64")]
                    std::arch::asm!($x86_64, out(reg) value, in(reg) from, options(nostack, readonly, preserves_flags));
                    #[cfg(target_arch = "aarch64")]
                    std::arch::asm!($aarch64, out(reg) value, in(reg) from, options(nostack, readonly, preserves_flags));
                }
                value
            }
        )*};
    }

    loads! {
        word: "mov {0}, qword ptr [{1}]", "ldr {0}, [{1}]";
        byte: "movzx {0}, byte ptr [{1}]", "ldrb {0:w}, [{1}]";
    }
}

#[cfg(not(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
mod load {
    pub const AVAILABLE: bool = false;

    pub unsafe fn word(_: *const u8) -> u64 {
        0
    }
    pub use self::word as byte;
}
