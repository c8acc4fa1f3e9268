//! What `publish`, `check` and `contracts` say. The JSON form of these is a public interface.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap_cargo::style::{ERROR, HEADER, WARN};
use itertools::Itertools;
use selftest_base::text::is_unprintable;
use selftest_cases::suite::finding::{Finding, Kind};
use selftest_contracts::contract::verdict::Verdict;
use serde::Serialize;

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
    /// It is not accepted.
    pub new: bool,
    /// The provider's line, where that is at hand.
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
    /// Each has its service first, and then its steps.
    pub conversations: Vec<Vec<String>>,
    pub gaps: Vec<String>,
}

/// The store's texts are a stranger's.
pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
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
    let mut group = Group::with_title(
        level
            .primary_title(printable(&finding.message))
            .id(finding.kind.to_string()),
    );
    let place = finding.place.as_deref().map(printable);
    match (
        place.as_ref().and_then(|place| place.rsplit_once(':')),
        &notice.source,
    ) {
        (Some((file, line)), Some(source)) => {
            let span = source.len() - source.trim_start().len()..source.trim_end().len();
            let snippet = Snippet::source(source)
                .path(file)
                .line_start(line.parse().unwrap_or(1));
            group = group.element(
                snippet.annotation(
                    AnnotationKind::Primary
                        .span(span)
                        .label(label(finding.kind)),
                ),
            );
        }
        (Some(_), None) => {
            group = group.element(Origin::path(format!(
                "{}: {}",
                printable(&notice.provider),
                place.as_deref().unwrap_or_default()
            )))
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
    let told = format!(
        "{consumer} {}{}",
        notice.consumer_versions.join(", "),
        notice
            .owner
            .as_ref()
            .map_or(String::new(), |owner| format!(" ({owner})"))
    );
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
    /// `None` if it is not for standard error, or not worth breaking silence for.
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
                let doubts: String = doubts
                    .iter()
                    .map(|doubt| format!("\n{:13}{}", "", printable(doubt)))
                    .collect();
                Some(format!(
                    "{style}{:>12}{style:#} {}{doubts}",
                    format!("{verdict:?}"),
                    printable(pair.trim_end())
                ))
            }
            Contracted::Contract(_) => None,
        }
    }
}

impl Listed {
    pub fn text(&self) -> String {
        let owner = self
            .owner
            .as_ref()
            .map_or(String::new(), |owner| format!(" ({owner})"));
        let mut lines = vec![format!(
            "{HEADER}{} {} calls {}{HEADER:#}{owner}",
            self.consumer, self.consumer_version, self.provider
        )];
        lines.extend(
            self.operations
                .iter()
                .map(|operation| format!("  {operation}")),
        );
        for conversation in &self.conversations {
            lines.push(format!("\n  {}", conversation[0]));
            lines.extend(
                conversation[1..]
                    .iter()
                    .map(|line| format!("    {}", printable(line))),
            );
        }
        lines.extend(
            self.gaps
                .iter()
                .map(|gap| format!("\n  {WARN}not followed{WARN:#} {gap}")),
        );
        lines.join("\n") + "\n\n"
    }
}
