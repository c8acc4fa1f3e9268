//! What the source index tells the recorder.

use std::collections::BTreeSet;

use super::decode::Input;
use super::encode::Output;

const MAGIC: &[u8] = b"SELFPOL\n";
const VERSION: u64 = 2;

/// Which values the recorder may format, and which texts are no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// Crates, as `type_name` spells them, whose types may be formatted. `core`, `alloc` and `std`
    /// always are.
    pub trusted_crates: BTreeSet<String>,
    /// The last path segments of types whose `Debug` or `Display` may lock, consume or panic.
    pub unsafe_to_format: BTreeSet<String>,
    /// Names of types whose `Serialize` may block, consume or change the value.
    pub unsafe_to_serialize: BTreeSet<String>,
    /// The same for types whose derived `Debug` says just what their derived `Serialize` does.
    pub mirrored: BTreeSet<String>,
    /// The text literals of the package's own source.
    pub literals: BTreeSet<String>,
}

impl Policy {
    /// The content of the file that [`POLICY_VAR`](super::POLICY_VAR) names.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Output(MAGIC.to_vec());
        out.number(VERSION);
        for set in [
            &self.trusted_crates,
            &self.unsafe_to_format,
            &self.unsafe_to_serialize,
            &self.mirrored,
            &self.literals,
        ] {
            out.count(set.len());
            set.iter().for_each(|text| out.text(text));
        }
        out.0
    }

    /// The reverse of [`Policy::encode`]; `None` for damaged bytes or another version.
    pub fn decode(bytes: &[u8]) -> Option<Policy> {
        let mut input = Input(bytes.strip_prefix(MAGIC)?);
        if input.number()? != VERSION {
            return None;
        }
        let mut set = || {
            // Collecting would compile a sort and a second way to build a tree.
            let mut set = BTreeSet::new();
            set.extend(input.list(Input::text)?);
            Some(set)
        };
        Some(Policy {
            trusted_crates: set()?,
            unsafe_to_format: set()?,
            unsafe_to_serialize: set()?,
            mirrored: set()?,
            literals: set()?,
        })
    }
}
