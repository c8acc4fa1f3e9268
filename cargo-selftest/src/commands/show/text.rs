//! The facts, for a terminal.

use std::collections::BTreeMap;

use clap_cargo::style::{HEADER, LITERAL, WARN};
use selftest_base::criteria::Criterion;
use selftest_base::text::plural;
use selftest_events::{Coverage, Fact, Interaction, Invariant, Party, Remote, Survivor};
use selftest_models::learn::MOST_GOALS;

/// How many items of a list are shown when all services are.
const MOST_IN_OVERVIEW: usize = 3;
const LONGEST_IN_OVERVIEW: usize = 200;
/// The support of an invariant starts in this column, where it can.
const SUPPORT_COLUMN: usize = 52;

struct Page {
    text: String,
    is_detailed: bool,
    /// The label of the last line, which the next does not repeat.
    label: String,
}

/// With `is_detailed`, each service has its own table of criteria, and the goals that it lacks.
pub fn render(facts: &[Fact], is_detailed: bool) -> String {
    let mut page = Page {
        text: String::new(),
        is_detailed,
        label: String::new(),
    };
    let continues = |last: &Fact, next: &Fact| {
        !matches!(next, Fact::Service { .. }) && is_stray(last) == is_stray(next)
    };
    for service in facts.chunk_by(continues) {
        if is_stray(&service[0]) {
            page.text += &format!("{HEADER}Outside any service{HEADER:#}\n");
            page.label.clear();
        }
        service.iter().for_each(|fact| page.fact(fact));
        if is_detailed {
            page.table(service);
            coverages(service).for_each(|coverage| page.gaps(coverage));
        }
        page.text.push('\n');
    }
    if !is_detailed {
        page.table(facts);
        page.text += "\n`cargo selftest show SERVICE` lists what each criterion lacks, `branch` among them.\n";
    }
    page.text.trim_end().to_owned() + "\n"
}

pub fn survivors(all: &[Survivor]) -> String {
    let line = |survivor: &Survivor| {
        let Survivor {
            file,
            line,
            function,
            change,
            reached,
        } = survivor;
        let remark = if *reached {
            ""
        } else {
            " (no input reached it)"
        };
        let text = format!("{change} in `{function}`{remark}").replace(char::is_control, " ");
        format!("  {LITERAL}{file}:{line}{LITERAL:#} {text}\n")
    };
    match all.len() {
        0 => String::new(),
        count => {
            let heading = format!("No test catches {}", plural(count, "seeded fault"));
            format!(
                "\n{HEADER}{heading}{HEADER:#}\n{}",
                String::from_iter(all.iter().map(line))
            )
        }
    }
}

fn coverages(facts: &[Fact]) -> impl Iterator<Item = &Coverage> {
    facts.iter().filter_map(|fact| match fact {
        Fact::Coverage(coverage) => Some(coverage),
        _ => None,
    })
}

fn party(party: &Party) -> String {
    let (service, program, package) = (&party.service, &party.program, &party.package);
    let of_package = if program == package {
        String::new()
    } else {
        format!(" of {package}")
    };
    let service = service
        .as_ref()
        .map_or(String::new(), |service| format!("{service} in "));
    format!("{service}`{program}`{of_package}")
}

/// Whether the fact is about an external call that no service made.
fn is_stray(fact: &Fact) -> bool {
    matches!(fact, Fact::ServedBy(remote) if remote.consumer.service.is_none())
}

impl Page {
    fn line(&mut self, label: &str, text: &str) {
        let may_cut = !self.is_detailed && !text.contains("  // ");
        let text = match text
            .char_indices()
            .nth(LONGEST_IN_OVERVIEW)
            .filter(|_| may_cut)
        {
            Some((end, _)) => &format!("{} …", &text[..end]),
            None => text,
        };
        let shown = if label == self.label { "" } else { label };
        let text = text.replace(char::is_control, " ");
        self.text += &format!("  {LITERAL}{shown:<10}{LITERAL:#} {text}\n");
        label.clone_into(&mut self.label);
    }

    fn list(&mut self, label: &str, items: &[String]) {
        let most = if self.is_detailed || items.len() == MOST_IN_OVERVIEW + 1 {
            items.len()
        } else {
            MOST_IN_OVERVIEW
        };
        for item in items.iter().take(most) {
            self.line(label, item);
        }
        if items.len() > most {
            self.line(label, &format!("and {} more", items.len() - most));
        }
    }

    /// Invariants for one caller come under its name.
    fn condition(&mut self, label: &str, caller: Option<&String>, text: &str, remark: &str) {
        let context = caller.map_or(String::new(), |caller| format!("from {caller}: "));
        self.line(
            label,
            &format!("{:SUPPORT_COLUMN$}  // {remark}", context + text),
        );
    }

    fn fact(&mut self, fact: &Fact) {
        match fact {
            Fact::Service {
                service,
                calls,
                inputs,
            } => {
                let (calls, inputs) = (plural(*calls, "call"), plural(*inputs, "distinct input"));
                self.text += &format!("{HEADER}{service}{HEADER:#} ({calls}, {inputs})\n");
                self.label.clear();
            }
            Fact::Interaction(interaction) => self.interaction(interaction),
            Fact::Invariant(Invariant {
                caller,
                text,
                calls,
                inputs,
                ..
            }) => {
                let support = match calls {
                    0 => "committed; no recorded call tests it".to_owned(),
                    _ => format!("{}, {inputs} distinct", plural(*calls, "call")),
                };
                self.condition("holds", caller.as_ref(), text, &support);
            }
            Fact::Dropped {
                caller,
                condition,
                reason,
                ..
            } => self.condition("dropped", caller.as_ref(), condition, reason),
            Fact::Coverage(_) => {}
            Fact::ServedBy(Remote {
                consumer,
                call,
                provider,
                requests,
            }) => {
                let from = match consumer.service {
                    Some(_) => String::new(),
                    None => format!(", from {}", party(consumer)),
                };
                let text = format!("{call} is served by {}{from}", party(provider));
                self.condition("remote", None, &text, &plural(*requests, "request"));
            }
            Fact::CalledFrom(Remote {
                consumer,
                call,
                requests,
                ..
            }) => {
                let text = format!("{}, through {call}", party(consumer));
                self.condition("called by", None, &text, &plural(*requests, "request"));
            }
        }
    }

    fn interaction(&mut self, interaction: &Interaction) {
        let Interaction {
            learned,
            states,
            source,
            same_language,
            unseen,
            doubts,
            ..
        } = interaction;
        let learned = match (learned.as_deref(), states) {
            (Some("ε"), _) => "no service".to_owned(),
            (Some(pattern), _) => pattern.to_owned(),
            (None, 0) => "not known, since no recorded call ran to its end".to_owned(),
            (None, states) => format!("an automaton of {states} states, too tangled to write out"),
        };
        self.line("calls", &learned);
        match source {
            _ if *same_language && learned == "no service" => return,
            Some(source) => self.line("source", source),
            None => {}
        }
        self.list("never seen", unseen);
        if !same_language {
            self.list("doubt", doubts);
        }
    }

    fn table(&mut self, facts: &[Fact]) {
        let mut totals: BTreeMap<Criterion, ([usize; 3], usize)> = BTreeMap::new();
        for coverage in coverages(facts) {
            let (counts, capped) = totals.entry(coverage.criterion).or_default();
            let lists = [&coverage.covered, &coverage.untested, &coverage.unreached];
            for (count, list) in counts.iter_mut().zip(lists) {
                *count += list.len();
            }
            *capped += usize::from(coverage.capped);
        }
        if totals.is_empty() {
            return;
        }
        let indent = if self.is_detailed { "\n  " } else { "" };
        self.text += &format!(
            "{indent}{HEADER}{:<22}{:>6}{:>9}{:>15}{:>14}{HEADER:#}\n",
            "criterion", "goals", "covered", "only recorded", "not recorded"
        );
        for (criterion, ([covered, untested, unreached], capped)) in totals {
            let (name, goals) = (criterion.to_string(), covered + untested + unreached);
            self.text += indent.trim_start_matches('\n');
            self.text += &format!("{name:<22}{goals:>6}{covered:>9}{untested:>15}{unreached:>14}");
            if capped > 0 {
                let services = plural(capped, "service");
                self.text += &format!("  {WARN}capped at {MOST_GOALS} in {services}{WARN:#}");
            }
            self.text.push('\n');
        }
    }

    fn gaps(&mut self, coverage: &Coverage) {
        let lists = [
            ("no test", &coverage.untested),
            ("no call", &coverage.unreached),
        ];
        if lists.iter().any(|(_, goals)| !goals.is_empty()) {
            self.text += &format!("\n  {HEADER}{}{HEADER:#}\n", coverage.criterion);
            self.label.clear();
            for (label, goals) in lists {
                self.list(label, goals);
            }
        }
    }
}
