//! Matches a place against a pattern, and binds its variables.

use selftest_source::index::body::{Expr, Fields, Operator, Pattern};
use selftest_source::term::{Op, Term};

use super::{Flow, Machine, misfit, operators};
use crate::value::{Cell, List, Record, Val};

impl Machine<'_> {
    /// `is_borrowed` says that a reference was passed on the way here, so variables are references.
    pub fn matches(&mut self, pattern: &Pattern, place: &Cell, is_borrowed: bool) -> Flow<bool> {
        self.try_match(pattern, place, is_borrowed).or_else(|stop| {
            self.absorb(Err(stop))?;
            self.bind_unknown(pattern);
            self.guess()
        })
    }

    fn bind(&mut self, slot: usize, value: Val) {
        if self.frame.slots.len() <= slot {
            self.frame.slots.resize(slot + 1, None);
        }
        self.frame.slots[slot] = Some(value.cell());
    }

    fn bind_unknown(&mut self, pattern: &Pattern) {
        let parts: Vec<&Pattern> = match pattern {
            Pattern::Bind { slot, inner, .. } => {
                self.bind(*slot, Val::UNKNOWN);
                vec![inner]
            }
            Pattern::Typed(inner, _) | Pattern::Deref(inner) => vec![inner],
            Pattern::Record(_, _, fields) => {
                fields.named().into_iter().map(|field| field.1).collect()
            }
            Pattern::Slice(before, rest, after) => {
                before.iter().chain(rest.as_deref()).chain(after).collect()
            }
            Pattern::Either(cases) => cases.iter().collect(),
            Pattern::Ignore | Pattern::Equals(_) | Pattern::Range { .. } => Vec::new(),
        };
        parts.into_iter().for_each(|part| self.bind_unknown(part));
    }

    fn try_match(&mut self, pattern: &Pattern, place: &Cell, is_borrowed: bool) -> Flow<bool> {
        let value = place.get();
        match (pattern, &value) {
            (Pattern::Ignore, _) => Ok(true),
            (
                Pattern::Bind {
                    slot,
                    name,
                    by_ref,
                    inner,
                },
                _,
            ) => {
                let matches = self.matches(inner, place, is_borrowed)?;
                if matches {
                    self.witness(name, &value);
                    if self.is_in_target() {
                        self.log.definitions.insert(*slot, self.log.at.site);
                    }
                    self.bind(*slot, place.passed(*by_ref || is_borrowed));
                }
                Ok(matches)
            }
            (Pattern::Typed(inner, ty), _) => {
                self.types.ascribe(&value, &self.resolve(&ty.erased))?;
                self.matches(inner, place, is_borrowed)
            }
            (Pattern::Deref(inner), Val::Ref(target)) => self.matches(inner, target, false),
            (Pattern::Deref(inner), _) => self.matches(inner, place, false),
            (Pattern::Either(cases), _) => {
                for case in cases {
                    if self.matches(case, place, is_borrowed)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            (_, Val::Ref(target)) => self.try_match(pattern, target, true),
            (Pattern::Equals(other), _) => {
                let term = self.against(&value, Operator::Eq, other)?;
                self.log.test(&term)
            }
            (
                Pattern::Range {
                    start,
                    end,
                    is_inclusive,
                },
                _,
            ) => {
                let mut within = Term::bool(true);
                let below = if *is_inclusive {
                    Operator::Le
                } else {
                    Operator::Lt
                };
                for (operator, bound) in [(Operator::Ge, start), (below, end)] {
                    if let Some(bound) = bound {
                        within = within.and(&self.against(&value, operator, bound)?);
                    }
                }
                self.log.test(&within)
            }
            (Pattern::Record(_, variant, fields), Val::Record(record)) => {
                self.match_record(variant, fields, record, is_borrowed)
            }
            (Pattern::Slice(before, rest, after), Val::List(list)) => {
                let list = list.borrow().clone();
                self.match_slice((before, rest.as_deref(), after), list, is_borrowed)
            }
            _ => misfit(&value),
        }
    }

    fn against(&mut self, value: &Val, operator: Operator, bound: &Expr) -> Flow<Term> {
        let here = self.log.at;
        let other = self.eval(bound)?;
        self.log.at = super::Place {
            site: bound.site,
            ..here
        };
        let result = operators::binary(self, operator, value.clone(), other)?;
        self.types.scalar(&result)
    }

    fn match_all<'p>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'p Pattern, &'p Cell)>,
        is_borrowed: bool,
    ) -> Flow<bool> {
        for (pattern, place) in pairs {
            if !self.matches(pattern, place, is_borrowed)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn match_record(
        &mut self,
        variant: &str,
        fields: &Fields,
        record: &Record,
        is_borrowed: bool,
    ) -> Flow<bool> {
        if record.shape.is_enum || record.is("Entry") {
            let Some(wanted) = record.shape.position(variant) else {
                return super::unmodelled(format_args!("the pattern `{variant}`"));
            };
            if !self.log.test(&record.is_variant(wanted))? {
                return Ok(false);
            }
        }
        match fields {
            Fields::Named(fields) => {
                let pairs: Option<Vec<_>> = fields
                    .iter()
                    .map(|(name, pattern)| Some((pattern, record.field(name)?)))
                    .collect();
                self.match_all(
                    pairs.map_or_else(|| super::unmodelled("this pattern"), Ok)?,
                    is_borrowed,
                )
            }
            Fields::Positional(before, after) => {
                let last = &record.fields[record.fields.len().saturating_sub(after.len())..];
                self.match_all(
                    before
                        .iter()
                        .zip(&record.fields)
                        .chain(after.iter().zip(last)),
                    is_borrowed,
                )
            }
        }
    }

    fn match_slice(
        &mut self,
        (before, rest, after): (&[Pattern], Option<&Pattern>, &[Pattern]),
        list: List,
        is_borrowed: bool,
    ) -> Flow<bool> {
        let (needed, length) = (Term::size(before.len() + after.len()), list.len());
        if !self.log.test(&if rest.is_some() {
            needed.le(&length)
        } else {
            length.eq(&needed)
        })? {
            return Ok(false);
        }
        if !after.is_empty() {
            self.log.pin(&length)?;
        }
        self.log.charge(list.items.len() / 4)?;
        let end = list.items.len() - after.len();
        let middle = List {
            items: list.items[before.len()..end].to_vec(),
            length: Some(length.binary(Op::Sub, &needed)),
            ..list.clone()
        };
        let middle = Val::from(middle).cell();
        let ends = before
            .iter()
            .zip(&list.items)
            .chain(after.iter().zip(&list.items[end..]));
        self.match_all(ends.chain(rest.map(|rest| (rest, &middle))), is_borrowed)
    }
}
