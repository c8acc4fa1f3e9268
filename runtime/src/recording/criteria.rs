//! Which run-time criteria a process records under.

use std::str::FromStr;

/// Names run-time criteria, with commas between them. The recorder then stores only what is new.
pub const CRITERIA_VAR: &str = "SELFTEST_CRITERIA";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunTimeCriteria {
    pub interaction_change: bool,
    pub interaction_frequency: bool,
    pub io_change: bool,
}

impl FromStr for RunTimeCriteria {
    /// The name that is not known.
    type Err = String;

    fn from_str(names: &str) -> Result<Self, String> {
        let mut criteria = RunTimeCriteria::default();
        for name in names.split(',').map(str::trim) {
            match name {
                "interaction-change" => criteria.interaction_change = true,
                "interaction-frequency" => criteria.interaction_frequency = true,
                "io-change" => criteria.io_change = true,
                "" => {}
                unknown => return Err(unknown.to_owned()),
            }
        }
        Ok(criteria)
    }
}
