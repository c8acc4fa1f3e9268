//! The constants of the file format, which `docs/recording.md` describes.

pub(super) const MAGIC: &[u8; 8] = b"SELFREC\n";
pub(super) const VERSION: u32 = 4;

/// The header ends in a status byte. It is overwritten in place, which works on a full disk too.
pub(crate) const STATUS_OFFSET: usize = MAGIC.len() + size_of_val(&VERSION);
pub(super) const COMPLETE: u8 = 0;
pub(crate) const INCOMPLETE: u8 = 1;

/// Far above what the recorder's caps let through, so that only damage exceeds them.
pub(super) const MAX_FRAME_BYTES: u64 = 64 << 20;
pub(super) const MAX_VALUE_DEPTH: usize = 200;

/// The first byte of a frame. Type names and signatures are numbered in the order they appear.
pub(super) mod frame {
    pub const TYPE_NAME: u8 = 1;
    pub const SIGNATURE: u8 = 2;
    pub const CALL: u8 = 3;
    pub const LINK: u8 = 4;
    pub const DROPPED: u8 = 5;
    /// A call that is not the last of its behaviour.
    pub const INNER_CALL: u8 = 6;
    pub const LANES: u8 = 7;
}

pub(super) mod outcome {
    pub const RETURNED: u8 = 0;
    pub const PANICKED: u8 = 1;
    pub const UNSEEN: u8 = 2;
}

/// The first byte of a value.
pub(crate) mod tag {
    pub const BOOL: u8 = 0;
    pub const UNSIGNED: u8 = 1;
    /// Followed by the complement of the number.
    pub const NEGATIVE: u8 = 2;
    pub const FLOAT: u8 = 3;
    pub const CHAR: u8 = 4;
    pub const STR: u8 = 5;
    pub const BYTES: u8 = 6;
    pub const SEQ: u8 = 7;
    pub const SET: u8 = 8;
    pub const MAP: u8 = 9;
    pub const TUPLE: u8 = 10;
    pub const RECORD: u8 = 11;
    pub const TEXT: u8 = 12;
    pub const OPAQUE: u8 = 13;
    pub const CAPPED: u8 = 14;
    pub const REF: u8 = 15;
    pub const OBJECT: u8 = 16;
    pub const PACKED: u8 = 17;
    /// A reference to a packed object, at the address that the object has.
    pub const PACKED_REF: u8 = 18;
}
