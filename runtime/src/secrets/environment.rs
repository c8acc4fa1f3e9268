//! Which variables of the environment hold something that is not to be written down.

use std::ffi::OsString;
use std::path::Path;

use super::names::{Verdict, verdict};

/// A shorter value under an innocent name is a switch or a number.
const MIN_BYTES: usize = 8;
/// The shell, the terminal and the tool chain set these, and those that go on after an underscore.
const SYSTEM: &str = "CARGO RUST RUSTC RUSTUP RUSTFLAGS RUSTDOC RUSTDOCFLAGS NEXTEST SELFTEST LLVM LD \
    DYLD PATH LANG LANGUAGE LC TZ TERM COLORTERM LS XDG DBUS DISPLAY SHELL EDITOR PAGER USER LOGNAME";

/// The variables as they were last read.
#[derive(Default)]
pub(super) struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// The values to replace, unless no variable has changed.
    pub fn read(&mut self) -> Vec<String> {
        let variables = Vec::from_iter(std::env::vars_os());
        if variables == self.0 {
            return Vec::new();
        }
        self.0 = variables;
        let texts = (self.0.iter()).filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let private = texts.filter(|(name, value)| is_private(name, value));
        let mut values = Vec::from_iter(private.map(|(_, value)| value.to_owned()));
        // So that their stand-ins do not depend on the order in which they were set.
        crate::sort::sort_by(&mut values, Ord::cmp);
        values
    }
}

fn is_private(name: &str, value: &str) -> bool {
    // `PWD` is no password, and code that is given a made-up path does not find its files.
    if Path::new(value).is_absolute() && (!verdict(name).is_secret() || name.ends_with("PWD")) {
        return false;
    }
    let family = name.split('_').next().unwrap_or(name);
    matches!(verdict(name), Verdict::Secret | Verdict::Redacted)
        || value.len() >= MIN_BYTES && !SYSTEM.split(' ').any(|known| known == family)
}
