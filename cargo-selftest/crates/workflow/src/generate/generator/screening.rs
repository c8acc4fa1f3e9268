//! Keeps texts that came only from a run out of the suite, and takes them out of committed tests.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;
use selftest_base::criteria::Criterion;
use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expect, Standing};
use selftest_cases::executor::{Executor, side_by_side};
use selftest_cases::suite::Test;
use selftest_source::index::Function;
use selftest_synthesis::mutation;
use selftest_synthesis::rebuild::Candidate;
use selftest_synthesis::reduce::{self, committed};
use selftest_synthesis::select::{Pick, Reworder, Scored};

use super::Generator;

/// So many cases are reworded before the lanes share which mutants hang.
const AT_ONCE: usize = 32;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Replaces the texts in these cases that came only from a run. This precedes the search, so that
    /// the search cannot pass a real text on.
    pub(super) fn reduce_all(&mut self, best: Vec<Rc<Scored>>) -> Result<Vec<Rc<Scored>>> {
        let with_words = best.into_iter().map(|scored| {
            let words = reduce::foreign_words(&scored.candidate.case, self.inputs.known);
            (scored, words)
        });
        let with_words = Vec::from_iter(with_words);
        let foreign = with_words.iter().filter(|(_, words)| !words.is_empty());
        let foreign =
            Vec::from_iter(foreign.map(|(scored, words)| (&scored.candidate.case, &words[..])));
        let (mut reworded, mut all) = (self.reworded(&foreign)?.into_iter(), Vec::new());
        for (scored, words) in with_words {
            if words.is_empty() {
                all.push((scored, None));
            } else if let Some(case) = reworded.next().flatten() {
                all.push((scored, Some(case)));
            } else {
                self.reject(scored.candidate.case.service.clone(), reduce::irreducible());
            }
        }
        self.prover.probes[self.position].prepare(&mut all.iter().flat_map(|(_, case)| case))?;
        let rescored = all.into_iter().map(|(scored, case)| {
            let Some(case) = case else { return Ok(scored) };
            let screened = self
                .scorer()
                .once(|meter| meter.screen(&case, scored.candidate.may_panic, true))?;
            Ok(Rc::new(Scored {
                features: screened.unwrap_or_default(),
                candidate: Candidate {
                    case,
                    ..scored.candidate
                },
                ..*scored
            }))
        });
        rescored.collect()
    }

    /// Each case with made-up words in place of those beside it, if any are found.
    fn reworded(&mut self, cases: &[(&Case, &[String])]) -> Result<Vec<Option<Case>>> {
        let probe = &mut self.prover.probes[self.position];
        let reworder = Reworder {
            subject: self.subject,
            known: self.inputs.known,
            has_mutants: self.inputs.plan.criteria.has(Criterion::Fault),
        };
        if reworder.has_mutants && !cases.is_empty() {
            probe.prepare_mutants()?;
        }
        let mut all = Vec::new();
        for wave in mutation::waves(cases.len(), AT_ONCE) {
            all.extend(side_by_side(
                probe,
                &cases[wave],
                |runner, (case, words)| reworder.reword(runner, case, words),
            )?);
        }
        Ok(all)
    }

    /// Takes out the committed tests that hold what they may not, and returns what is to take their place.
    pub(super) fn clean_committed(&mut self) -> Result<Vec<Pick>> {
        let project = self.prover.project;
        let mut generated = Vec::from_iter(self.audit.rendered().into_iter().cloned());
        generated.retain(|test| {
            test.filing.title.is_none()
                && !test.case.is_scenario()
                && project.crate_of(test) == Some(self.position)
        });
        let mut picks = Vec::new();
        for test in generated {
            let skeleton = test.case.skeleton();
            let cleaned = self.cleaned(&test, &skeleton)?;
            if cleaned.as_ref() == Some(&skeleton)
                && !committed::holds_any(&test, &self.prover.probe_context.supplied.texts)
            {
                continue;
            }
            self.audit.remove(&test.id);
            self.reporter.count("cleaned", 1);
            let service = &test.case.service;
            // The test is not named, since its name may hold the text too.
            self.reporter.status(
                "Cleaning",
                format!("a test of {service}, which held a secret or a text from a run"),
            );
            if project.is_dormant(&test) {
                self.reporter.warn(
                    format!("that test of `{service}` needs features that are off, so nothing takes its place"),
                    format!("run `cargo selftest generate --features {}`", test.features.iter().join(",")),
                );
                continue;
            }
            if test.is_decided() {
                self.reporter.warn(
                    format!("a person had ruled on that test of `{service}`, but its values had to change"),
                    "decide on the new one with `cargo selftest review`",
                );
            }
            let may_panic = test
                .case
                .steps
                .iter()
                .any(|step| matches!(step.expect, Some(Expect::Panics(_))));
            let is_pending = test.is_decided() || test.standing == Standing::Pending;
            picks.extend(
                cleaned.map(|case| Pick::pinned(case, may_panic, is_pending, test.purpose)),
            );
        }
        Ok(picks)
    }

    fn cleaned(&mut self, test: &Test, skeleton: &Case) -> Result<Option<Case>> {
        let known = self.inputs.known;
        let mut models = self.audit.models.iter();
        let model =
            models.find(|model| model.service == test.case.service && model.binary == test.binary);
        let stamp = model
            .and_then(|model| model.screened.clone())
            .unwrap_or_default();
        let is_screened = committed::has_todays_rules(&stamp);
        let is_new_mark = |function: &Function, name: &str| {
            let mut marks = function.options.redact.iter();
            marks.any(|path| {
                committed::names(path, name) && !stamp.split(' ').any(|known| known == path)
            })
        };
        let mut hidden = committed::hidden_values(self.subject, skeleton, &is_new_mark);
        if !is_screened && test.standing != Standing::Pending {
            let is_private = |_: &Function, name: &str| committed::is_private(name);
            let mut named = committed::hidden_values(self.subject, skeleton, &is_private);
            named.retain(|value| !known.contains(value.to_string().trim_matches('"')));
            hidden.extend(named);
        }
        let case = committed::without(skeleton, &hidden);
        let test = Test {
            case: case.clone(),
            ..test.clone()
        };
        let words = if is_screened {
            Vec::new()
        } else {
            committed::telling_words(&test, known)
        };
        if words.is_empty() {
            return Ok(Some(case));
        } else if self.prover.project.is_dormant(&test) {
            return Ok(None);
        }
        self.prover.probes[self.position].prepare(&mut std::iter::once(&case))?;
        Ok(self.reworded(&[(&case, &words)])?.pop().flatten())
    }

    /// Notes in the models that their tests are screened. One whose tests are as they were stays as it is.
    pub(super) fn stamp_models(&mut self, committed: usize) {
        let (project, subject) = (self.prover.project, self.subject);
        let new = self.audit.tests[committed..].iter();
        let changed = BTreeSet::from_iter(new.map(|test| &test.case.service));
        let mut by_service: BTreeMap<&str, Vec<&Test>> = BTreeMap::new();
        for test in self.audit.running(project, self.position) {
            by_service.entry(&test.case.service).or_default().push(test);
        }
        let stamps = by_service.into_iter().filter_map(|(service, tests)| {
            let stamp = committed::stamp(subject, tests.iter().copied());
            let is_news = changed.contains(&service.to_owned())
                && tests.iter().any(|test| {
                    reduce::has_text(&test.case) || committed::has_private_name(subject, &test.case)
                });
            (is_news || stamp.contains(' ')).then_some((subject.function(service)?, stamp))
        });
        for (function, stamp) in Vec::from_iter(stamps) {
            if let Some(model) = self.model_of(function) {
                model.screened = Some(stamp);
            }
        }
    }
}
