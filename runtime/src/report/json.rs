//! The JSON events of a run. They are written by hand, since the runtime cannot have `serde_json`.

use std::fmt::Write;

use super::{Blame, CaseReport, NotRun, Suspect, push_new};
use crate::verdict::{Kind, Local};

const FORMAT_VERSION: u32 = 1;

pub(crate) fn string(text: &str) -> String {
    let mut json = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            '\n' => json.push_str("\\n"),
            ..' ' => _ = write!(json, "\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    json + "\""
}

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

fn members(fields: &[(&str, String)]) -> String {
    let each = fields
        .iter()
        .map(|(name, json)| format!("\"{name}\":{json}"));
    each.collect::<Vec<_>>().join(",")
}

/// The values of `fields` are JSON already.
pub(crate) fn event(kind: &str, fields: &[(&str, String)]) -> String {
    format!(
        "{{\"type\":\"{kind}\",{},\"version\":{FORMAT_VERSION}}}",
        members(fields)
    )
}

fn kind(kind: &Kind) -> String {
    string(&kind.name().replace(' ', "_"))
}

fn local(local: &Local) -> String {
    let fields = [
        ("verdict", string(local.verdict.name())),
        ("side", string(local.side.name())),
        ("kind", kind(&local.kind)),
        ("party", string(&local.party)),
        ("message", string(&local.message)),
    ];
    format!("{{{}}}", members(&fields))
}

impl CaseReport {
    /// Its `verdict` or `held_back` event.
    pub fn json(&self) -> String {
        let (test, why) = (
            ("test", string(&self.name)),
            string(&self.evidence.explanation()),
        );
        let Some(verdict) = self.verdict() else {
            return event("held_back", &[test, ("reason", why)]);
        };
        let locals = ("locals", list(self.evidence.locals.iter().map(local)));
        let mut ran = Vec::new();
        for visit in &self.evidence.visits {
            let (module, service) = (string(&visit.site.module), string(&visit.label()));
            let one = format!(r#"{{"module":{module},"service":{service}}}"#);
            push_new(&mut ran, one);
        }
        event(
            "verdict",
            &[
                test,
                ("verdict", string(verdict.name())),
                ("output", why),
                locals,
                ("ran", list(ran.into_iter())),
            ],
        )
    }
}

impl Blame {
    /// Its `blame` event.
    pub fn json(&self) -> String {
        let fields = [
            ("side", string(self.side.name())),
            ("party", string(&self.party)),
            ("kinds", list(self.kinds.iter().map(kind))),
            ("cases", self.cases.to_string()),
        ];
        event("blame", &fields)
    }
}

impl Suspect {
    /// Its `suspect` event.
    pub fn json(&self) -> String {
        let fields = [
            ("rank", self.rank.to_string()),
            ("component", string(&self.component)),
            ("service", string(&self.service)),
            ("probability", decimal(self.probability)),
            ("service_probability", decimal(self.service_probability)),
            ("owner", string(&self.owner)),
            (
                "evidence",
                list(self.evidence.iter().map(|line| string(line))),
            ),
            ("approximate", self.is_approximate.to_string()),
        ];
        event("suspect", &fields)
    }
}

impl NotRun {
    /// Its `not_run` event.
    pub fn json(&self) -> String {
        event(
            "not_run",
            &[
                ("test", string(&self.name)),
                ("reason", string(self.stop.flag())),
            ],
        )
    }
}

pub(super) fn decimal(probability: f64) -> String {
    format!("{probability:.6}")
}
