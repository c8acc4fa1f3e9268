//! A scenario starts the package's real binary, and talks to it.
//!
//! It is stored as a case whose steps are the runner's calls, and which a [`Player`] runs without
//! compiling them.

mod helpers;
mod links;
mod player;
pub mod render;
mod steps;

use heck::ToSnakeCase;
use itertools::Itertools;
use selftest_runner::{Content, Keep, Launch, Look, Request};

pub use player::{How, Passed, Played, Player};
pub use steps::run_of;

/// The runner's name in code, and its directory in a workspace.
pub const RUNNER: &str = "selftest_runner";
pub const RUNNER_DIRECTORY: &str = "selftest/runner";
/// The runner's package.
pub const RUNNER_PACKAGE: &str = "selftest-runner";
/// In the suite's directory, with a file for each binary whose `external` calls are answered.
pub const ANSWERS_DIRECTORY: &str = "answers";
const UNIT_ENDING: &str = "_scenarios";

/// The unit of a binary's scenarios.
pub fn unit_of(binary: &str) -> String {
    crate::suite::stem(binary) + UNIT_ENDING
}

/// The path of a binary's answers in the suite's directory.
pub fn answers_file(binary: &str) -> String {
    format!("{ANSWERS_DIRECTORY}/{}.rs", unit_of(binary))
}

/// The recorded answers that a binary's scenarios get.
pub fn answers_of(models: &[crate::suite::Model], binary: &str) -> Vec<crate::case::Step> {
    let own = models
        .iter()
        .filter(|model| model.binary.as_deref() == Some(binary));
    let own = own.sorted_by_key(|model| &model.service);
    own.flat_map(|model| model.answers.clone()).collect()
}

impl crate::suite::Model {
    /// Whether it lists the findings of an endpoint or a command, or the answers of an `external` function.
    pub fn is_of_scenarios(&self) -> bool {
        self.binary
            .as_deref()
            .is_some_and(|binary| self.unit == unit_of(binary))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scenario {
    /// The name of the binary.
    pub program: String,
    pub launch: Launch,
    pub turns: Vec<Turn>,
    /// The position of the turn that it is about. Those before set it up, and those after see what it did.
    pub target: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Turn {
    /// `None` in the one turn of a command, which is its whole run.
    pub request: Option<Request>,
    pub keeps: Vec<(String, Keep)>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Check {
    pub look: Look,
    /// A [pattern](selftest_runner::pattern).
    pub expected: String,
    pub is_unordered: bool,
}

impl Check {
    pub fn new(look: Look, expected: String) -> Check {
        Check {
            look,
            expected,
            is_unordered: false,
        }
    }
}

impl Turn {
    pub fn of(request: Request) -> Turn {
        Turn {
            request: Some(request),
            ..Turn::default()
        }
    }

    pub fn status(&self) -> Option<&str> {
        let check = self.checks.iter().find(|check| check.look == Look::Status);
        check.map(|check| &*check.expected)
    }
}

/// The method and the telling segments of an endpoint. A value is named only at the end, where it
/// tells one item from its list.
pub(crate) fn words_of(endpoint: &str) -> String {
    let (method, path) = endpoint.split_once(' ').unwrap_or_default();
    let is_prefix = |word: &&str| {
        ["", "api"].contains(word)
            || word
                .strip_prefix('v')
                .is_some_and(|it| it.parse::<u8>().is_ok())
    };
    let segments = Vec::from_iter(path.split('/').filter(|it| !is_prefix(it)));
    let is_kept = |(at, word): &(usize, &&str)| {
        !word.starts_with('{') || (at + 1 == segments.len() && !word.contains('_'))
    };
    let words = segments
        .iter()
        .enumerate()
        .filter(is_kept)
        .map(|(_, word)| word)
        .join(" ");
    format!(
        "{method} {}",
        if words.is_empty() { "root" } else { &words }
    )
}

impl Scenario {
    pub fn is_command(&self) -> bool {
        self.turns.iter().all(|turn| turn.request.is_none())
    }

    /// The request that it is about.
    pub fn request(&self) -> Option<&Request> {
        self.turns[self.target].request.as_ref()
    }

    /// A name for its test: `service` is its endpoint, and `twist` what is special about it.
    pub fn name(&self, service: &str, twist: &str) -> String {
        const MOST_WORDS: usize = 7;
        let status = self.turns[self.target].status().unwrap_or_default();
        let (what, ending) = match (self.is_command(), status) {
            (true, "0") => (self.flags().take(3).join(" "), "succeeds".to_owned()),
            (true, _) => (
                self.flags().take(3).join(" "),
                format!("exits with {status}"),
            ),
            _ => (words_of(service), format!("gives {status}")),
        };
        let what = what.to_snake_case();
        let words = what
            .split('_')
            .filter(|word| word.is_ascii() && !word.is_empty());
        let what = words.take(MOST_WORDS).join("_");
        let is_named = what.starts_with(|c: char| c.is_ascii_alphabetic());
        let start = if is_named { "" } else { "run" };
        let name = format!("{start} {what} {twist} {ending}").to_snake_case();
        name.replace(|c: char| !c.is_ascii(), "")
    }

    /// The phrases by which it may differ from another of its name, the most telling first.
    pub(crate) fn traits(&self) -> Vec<String> {
        let Launch {
            args, files, stdin, ..
        } = &self.launch;
        let (path, query) = self
            .request()
            .map(|it| it.target.split_once('?').unwrap_or((&it.target, "")))
            .unwrap_or_default();
        let keys = query.split('&').filter_map(|pair| pair.split('=').next());
        let headers = self
            .request()
            .into_iter()
            .flat_map(|it| &it.headers)
            .map(|(name, _)| &**name)
            .filter(|name| *name != "content-type");
        let given = keys
            .chain(headers)
            .chain(args.iter().map(String::as_str))
            .chain(path.rsplit('/').take(1));
        let inputs = files.iter().filter_map(|(_, content)| match content {
            Content::Bytes(bytes) => Some(bytes),
            _ => None,
        });
        let sizes = inputs
            .chain([stdin])
            .filter(|_| self.is_command())
            .map(|it| format!("of {}", selftest_base::text::plural(it.len(), "byte")));
        let earlier = self.turns[..self.target]
            .iter()
            .rev()
            .flat_map(|turn| &turn.request)
            .map(|it| {
                let word = it
                    .target
                    .split(['/', '?'])
                    .rfind(|word| word.chars().all(char::is_alphabetic));
                format!("after {} {}", it.method, word.unwrap_or_default())
            });
        let given = given
            .filter(|it| (2..24).contains(&it.len()) && !it.contains("{{"))
            .map(|it| format!("with {it}"));
        let count = format!("after {} requests", self.target);
        let read = self
            .turns
            .get(self.target + 1)
            .map(|_| "as a read shows".to_owned());
        let all = itertools::chain!(
            given,
            sizes,
            read,
            earlier,
            (self.target > 1).then_some(count)
        );
        all.map(|it| it.to_snake_case())
            .filter(|it| it.is_ascii() && it.contains('_'))
            .collect()
    }

    /// The arguments that say most of a command: its flags, or else all.
    fn flags(&self) -> impl Iterator<Item = &String> {
        let has_flags = self.launch.args.iter().any(|arg| arg.starts_with('-'));
        let is_file = |arg: &String| self.launch.files.iter().any(|(name, _)| name == arg);
        self.launch
            .args
            .iter()
            .filter(move |arg| !(has_flags && is_file(arg)))
    }
}
