//! A digest of each call in a case, as it begins and as it ends.
//!
//! Where a failing case first differs from its last pass, something has gone wrong that was
//! right until then. That is as near as a run gets to a verdict on each call.

use crate::visit::Clue;

/// Beside a case's evidence: the file that asks for its digests, and the one that gets them.
pub const POLICY_FILE: &str = "policy";
pub const DIGESTS_FILE: &str = "course";

/// The beginning of a call, with its arguments, or its end, with its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallDigest {
    /// Too short to tell anything of the values.
    pub digest: u16,
    /// The position of the visit whose code led here: the caller of a call that begins, and else the
    /// one that ends. `None` is the case itself.
    pub author: Option<usize>,
    /// Part of what the call left cannot be seen, so it may be wrong all the same.
    pub is_hidden: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallDigests(pub Vec<CallDigest>);

impl CallDigests {
    pub fn digests(&self) -> Vec<u16> {
        self.0.iter().map(|entry| entry.digest).collect()
    }

    /// What sets visits apart from the `earlier` digests, by their positions.
    ///
    /// `again` is a second run of the same build. What differs even there, as a time does, says nothing.
    pub fn clues(&self, earlier: &[u16], again: &[u16]) -> Vec<(usize, Clue)> {
        let mut clues = Vec::new();
        for (entry, (&earlier, &again)) in self.0.iter().zip(earlier.iter().zip(again)) {
            let is_steady = entry.digest == again;
            if is_steady && entry.digest != earlier {
                clues.extend(entry.author.map(|visit| (visit, Clue::Departed)));
                return clues;
            }
            let unsure = entry.author.filter(|_| entry.is_hidden || !is_steady);
            clues.extend(unsure.map(|visit| (visit, Clue::Unchecked)));
        }
        Vec::new()
    }

    pub fn encode(&self) -> String {
        let line = |entry: &CallDigest| {
            let author = entry.author.map_or("case".to_owned(), |at| at.to_string());
            format!("{} {author} {}\n", entry.digest, entry.is_hidden)
        };
        self.0.iter().map(line).collect()
    }

    /// Reads up to the first line that is not whole.
    pub fn decode(text: &str) -> CallDigests {
        let entry = |line: &str| {
            let mut fields = line.split(' ');
            Some(CallDigest {
                digest: fields.next()?.parse().ok()?,
                author: fields.next()?.parse().ok(),
                is_hidden: fields.next()?.parse().ok()?,
            })
        };
        CallDigests(text.lines().map_while(entry).collect())
    }
}
