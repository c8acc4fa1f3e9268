//! A report as JUnit XML.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::json::decimal;
use super::{CaseReport, NotRun, Report, Suspect};
use crate::verdict::Verdict;

impl Report {
    pub fn junit(&self) -> String {
        let seconds: f64 = self
            .cases
            .iter()
            .map(|case| case.duration.as_secs_f64())
            .sum();
        let totals = format!(
            r#"name="selftest" tests="{}" failures="{}" errors="{}" skipped="{}" time="{seconds:.3}""#,
            self.cases.len() + self.not_run.len(),
            self.count(Some(Verdict::Fail)),
            self.count(Some(Verdict::Error)),
            self.count(Some(Verdict::Inconclusive)) + self.count(None) + self.not_run.len(),
        );
        let mut cases: String = self.cases.iter().map(test_case).collect();
        cases.extend(self.not_run.iter().map(not_run));
        if !self.suspects.is_empty() {
            let properties: String = self.suspects.iter().map(properties).collect();
            let text = escaped(&self.conclusion());
            cases = format!(
                "    <properties>\n{properties}    </properties>\n{cases}    <system-out>{text}</system-out>\n"
            );
        }
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
        )
    }

    /// Replaces the file in one step, so that no reader sees half of it.
    pub fn write_junit(&self, path: &Path) -> io::Result<()> {
        // Renaming would replace a symbolic link or a device, rather than write to it.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, self.junit());
        }
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut sibling = path.clone().into_os_string();
        sibling.push(format!(".{}.tmp", std::process::id()));
        // In a container, an earlier run that was killed may have had the same id.
        _ = fs::remove_file(&sibling);
        let mut file = File::create_new(&sibling)?;
        file.write_all(self.junit().as_bytes())
            .and_then(|()| fs::rename(&sibling, &path))
            .inspect_err(|_| _ = fs::remove_file(&sibling))
    }
}

fn test_case(case: &CaseReport) -> String {
    let explanation = case.evidence.explanation();
    let first = escaped(explanation.lines().next().unwrap_or_default());
    let text = escaped(&explanation);
    let element =
        |tag: &str, prefix: &str| format!(r#"<{tag} message="{prefix}{first}">{text}</{tag}>"#);
    let inner = match case.verdict() {
        Some(Verdict::Pass) if text.is_empty() => String::new(),
        Some(Verdict::Pass) => format!("<system-out>{text}</system-out>"),
        Some(Verdict::Fail) => element("failure", ""),
        Some(Verdict::Error) => element("error", ""),
        Some(Verdict::Inconclusive) => element("skipped", "inconclusive: "),
        None => element("skipped", "held back: "),
    };
    around(&case.name, case.duration.as_secs_f64(), &inner)
}

fn not_run(case: &NotRun) -> String {
    let inner = format!(
        r#"<skipped message="not run: stopped by {}"/>"#,
        case.stop.flag()
    );
    around(&case.name, 0.0, &inner)
}

fn around(name: &str, seconds: f64, inner: &str) -> String {
    let (class, name) = name.rsplit_once("::").unwrap_or(("selftest", name));
    format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{seconds:.3}\">{inner}</testcase>\n",
        escaped(class),
        escaped(name),
    )
}

fn properties(suspect: &Suspect) -> String {
    let property = |(name, value): (&str, &str)| {
        format!(
            "      <property name=\"suspect.{}.{name}\" value=\"{}\"/>\n",
            suspect.rank,
            escaped(value)
        )
    };
    [
        ("component", &*suspect.component),
        ("service", &suspect.service),
        ("probability", &decimal(suspect.probability)),
        ("evidence", &suspect.evidence.join("; ")),
    ]
    .map(property)
    .concat()
}

/// XML 1.0 has no way to write most control characters, so those are spelled as Rust would.
pub(crate) fn escaped(text: &str) -> String {
    let mut xml = String::new();
    for character in text.chars() {
        match character {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '"' => xml.push_str("&quot;"),
            '\t' => xml.push_str("&#9;"),
            '\r' => xml.push_str("&#13;"),
            '\n' => xml.push('\n'),
            ..' ' | '\u{fffe}' | '\u{ffff}' => xml.extend(character.escape_unicode()),
            _ => xml.push(character),
        }
    }
    xml
}
