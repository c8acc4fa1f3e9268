//! Which annotated functions a case really ran.

use crate::recording::Site;
use crate::verdict::Verdict;

/// All the calls of one function in one case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Visit {
    pub site: Site,
    /// The last segment of its type, or else of its module.
    pub component: String,
    /// Who answers it, if it is external and says so.
    pub provider: Option<String>,
    /// The positions of its callers among the visits. `None` is the case itself.
    pub callers: Vec<Option<usize>>,
    /// It ran within the last call that the case itself made.
    pub is_last: bool,
    /// The panic that ended the case began in it.
    pub panicked: bool,
    /// The worst verdict on its live answers.
    pub answer: Option<Verdict>,
    /// A runner that knows the earlier [digests](crate::call_digests) of the case fills it in.
    pub clue: Option<Clue>,
}

/// What the digests of a failed case say of a service. One with no clue did as it did before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clue {
    /// It ran before the case departed from its last pass, and not all of its effect can be seen.
    Unchecked,
    /// It was the first to give another result, or to make another call.
    Departed,
}

impl Visit {
    /// `Cart::add`, `checkout::total` or `<Cart as Display>::fmt`.
    pub fn label(&self) -> String {
        let (component, function) = (&self.component, self.site.function.trim_start_matches("r#"));
        match &self.site.trait_name {
            Some(name) => format!("<{component} as {name}>::{function}"),
            None => format!("{component}::{function}"),
        }
    }
}
