//! Where the fault may be, and what a run left out.

use std::fmt;

/// A component that ran in a failed case.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    /// The likeliest suspect has rank 1.
    pub rank: usize,
    /// Its package, owner or provider.
    pub owner: String,
    pub component: String,
    /// That it is faulty. Several can be, so those of all suspects need not add up to 1.
    pub probability: f64,
    /// The likeliest of its services.
    pub service: String,
    pub service_probability: f64,
    /// What speaks for and against it, for people.
    pub evidence: Vec<String>,
    /// The exact circuit would have been too large.
    pub is_approximate: bool,
}

/// A case that was left when the run stopped early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotRun {
    pub name: String,
    pub stop: Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    FailFast,
    MaxTests,
    Budget,
}

impl Stop {
    pub fn flag(self) -> &'static str {
        match self {
            Stop::FailFast => "--fail-fast",
            Stop::MaxTests => "--max-tests",
            Stop::Budget => "--budget",
        }
    }
}

/// Nothing here is ever certain.
fn percent(probability: f64) -> String {
    match (probability * 100.0).round() as u8 {
        0 => "<1%".to_owned(),
        100.. => ">99%".to_owned(),
        whole => format!("{whole}%"),
    }
}

impl Suspect {
    /// The terminal leaves out the others.
    pub fn is_notable(&self) -> bool {
        self.rank == 1 || self.probability >= 0.05
    }
}

/// What follows the label, which is 12 columns wide.
impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.rank, self.component)?;
        if self.owner != self.component {
            write!(f, " of {}", self.owner)?;
        }
        let [own, of_service] = [self.probability, self.service_probability].map(percent);
        write!(f, ", {own}; most likely `{}`, {of_service}", self.service)?;
        self.evidence
            .iter()
            .try_for_each(|line| write!(f, "\n{:13}   {line}", ""))
    }
}
