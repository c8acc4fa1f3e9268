//! What `publish`, `check` and `contracts` say. The JSON form of these is a public interface.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap_cargo::style::{ERROR, HEADER, WARN};
use itertools::Itertools;
use selftest_base::text::is_unprintable;
use selftest_cases::suite::finding::{Finding, Kind};
use selftest_contracts::contract::verdict::Verdict;
use selftest_contracts::contract::{Contract, Key};
use serde::Serialize;

use crate::Event;
use crate::terminal::{headed, indented};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Contracted {
    Finding(Box<Notice>),
    /// How one version of a consumer stands with one of a provider.
    Compatibility {
        provider: String,
        provider_version: Option<String>,
        consumer: String,
        consumer_version: String,
        verdict: Verdict,
        /// What keeps it from being verified.
        doubts: Vec<String>,
    },
    Contract(Listed),
}

#[derive(Debug, Serialize)]
pub struct Notice {
    #[serde(flatten)]
    pub finding: Finding,
    pub provider: String,
    pub consumer: String,
    pub consumer_versions: Vec<String>,
    pub owner: Option<String>,
    pub test: Option<String>,
    /// Whether nobody has accepted the finding yet.
    pub new: bool,
    /// The line of the provider's source that the finding points to, where that is at hand.
    #[serde(skip)]
    pub source: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub provider: String,
    pub consumer: String,
    pub consumer_version: String,
    pub owner: Option<String>,
    pub operations: Vec<String>,
    /// For each conversation, the name of its service and then its steps.
    pub conversations: Vec<Vec<String>>,
    pub gaps: Vec<String>,
}

impl Notice {
    /// A notice that names no version of the consumer, no test and no line yet.
    pub fn new(finding: Finding, contract: &Contract) -> Notice {
        Notice {
            new: finding.accepted.is_none(),
            finding,
            provider: contract.key.provider.clone(),
            consumer: contract.key.consumer.clone(),
            consumer_versions: Vec::new(),
            owner: contract.owner.clone(),
            test: None,
            source: None,
        }
    }
}

/// The event for how the contract under `key` stands with one version of its provider.
pub fn compatibility(
    key: &Key,
    provider_version: Option<String>,
    verdict: Verdict,
    doubts: Vec<String>,
) -> Event {
    Event::Contracted(Contracted::Compatibility {
        provider: key.provider.clone(),
        provider_version,
        consumer: key.consumer.clone(),
        consumer_version: key.version.clone(),
        verdict,
        doubts,
    })
}

/// Blanks the characters that could forge a line on a terminal. Anyone may have written a store's
/// texts.
pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

fn owner_suffix(owner: &Option<String>) -> String {
    owner
        .as_ref()
        .map_or(String::new(), |owner| format!(" ({owner})"))
}

fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::Signature => "served here",
        Kind::Panics => "panics here",
        Kind::Refused | Kind::Unreachable => "turned down here",
        Kind::Unhandled => "answered from here",
        Kind::Drift => "let through here",
    }
}

fn diagnostic(notice: &Notice) -> String {
    let Notice {
        finding, consumer, ..
    } = notice;
    let level = if notice.new {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let title = level.primary_title(printable(&finding.message));
    let mut group = Group::with_title(title.id(finding.kind.to_string()));
    let place = finding.place.as_deref().map(printable).unwrap_or_default();
    match (place.rsplit_once(':'), &notice.source) {
        (Some((file, line)), Some(source)) => {
            let span = source.len() - source.trim_start().len()..source.trim_end().len();
            let mark = AnnotationKind::Primary
                .span(span)
                .label(label(finding.kind));
            let snippet = Snippet::source(source)
                .path(file)
                .line_start(line.parse().unwrap_or(1));
            group = group.element(snippet.annotation(mark));
        }
        (Some(_), None) => {
            let provider = printable(&notice.provider);
            group = group.element(Origin::path(format!("{provider}: {place}")));
        }
        _ => {}
    }
    let condition = match (finding.kind, finding.condition.as_str()) {
        (Kind::Signature, signature) if finding.witness.is_empty() => {
            format!("{consumer} calls {signature}")
        }
        (_, "") => format!("{consumer} puts no condition on the call"),
        (Kind::Unhandled, condition) if !finding.message.contains("cannot take") => {
            format!("{consumer} panics when {condition}")
        }
        (Kind::Drift, condition) => format!("{consumer} calls it only when {condition}"),
        (_, condition) => format!("{consumer} calls it when {condition}"),
    };
    let witness = finding
        .witness
        .iter()
        .map(|(name, value)| format!("{name} = {value}"))
        .join(", ");
    let versions = notice.consumer_versions.join(", ");
    let told = format!("{consumer} {versions}{}", owner_suffix(&notice.owner));
    let notes = [
        ("consumer", Some(condition)),
        ("witness", Some(witness).filter(|witness| !witness.is_empty())),
        ("test", notice.test.clone()),
        ("tell", Some(told).filter(|_| notice.source.is_some() || finding.place.is_none())),
        ("accepted", finding.accepted.clone()),
        ("help", notice.new.then(|| format!("mend either side, or let it stand with `cargo selftest check --accept {} --reason \"…\"`", finding.id))),
    ];
    let notes = notes
        .into_iter()
        .filter_map(|(name, text)| Some(Level::NOTE.with_name(name).message(printable(&text?))));
    Renderer::styled().render(&[group.elements(notes)]) + "\n"
}

impl Contracted {
    /// The text for standard error, or `None` if the event has none or `--quiet` hides it.
    pub fn render(&self, is_quiet: bool) -> Option<String> {
        match self {
            Contracted::Finding(notice) => (notice.new || !is_quiet).then(|| diagnostic(notice)),
            Contracted::Compatibility {
                verdict: Verdict::Compatible,
                ..
            } if is_quiet => None,
            Contracted::Compatibility {
                provider,
                provider_version,
                consumer,
                consumer_version,
                verdict,
                doubts,
            } => {
                let style = match verdict {
                    Verdict::Compatible => HEADER,
                    Verdict::Unverified => WARN,
                    Verdict::Incompatible => ERROR,
                };
                let pair = format!(
                    "{consumer} {consumer_version} with {provider} {}",
                    provider_version.as_deref().unwrap_or_default()
                );
                let doubts = indented(doubts.iter().map(|doubt| printable(doubt)));
                Some(headed(style, &format!("{verdict:?}"), printable(pair.trim_end())) + &doubts)
            }
            Contracted::Contract(_) => None,
        }
    }
}

impl Listed {
    pub fn text(&self) -> String {
        let owner = owner_suffix(&self.owner);
        let mut lines = vec![format!(
            "{HEADER}{} {} calls {}{HEADER:#}{owner}",
            self.consumer, self.consumer_version, self.provider
        )];
        for operation in &self.operations {
            lines.push(format!("  {operation}"));
        }
        for conversation in &self.conversations {
            lines.push(format!("\n  {}", conversation[0]));
            for step in &conversation[1..] {
                lines.push(format!("    {}", printable(step)));
            }
        }
        for gap in &self.gaps {
            lines.push(format!("\n  {WARN}not followed{WARN:#} {gap}"));
        }
        lines.join("\n") + "\n\n"
    }
}
