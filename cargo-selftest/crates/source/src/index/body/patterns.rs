//! Patterns.

use selftest_base::ty::Ty;
use syn::Pat;

use super::paths::is_capitalized;
use super::{Fields, Kind, Lowering, Name, Pattern, member_name};
use crate::index::parse::{last_name, name_of};

impl Lowering<'_, '_> {
    pub fn pattern(&mut self, pattern: &Pat) -> Pattern {
        self.part(pattern, self.names.len())
    }

    pub fn bind(&mut self, name: &str, by_ref: bool, inner: Pattern) -> Pattern {
        self.bind_once(name, by_ref, inner, self.names.len())
    }

    /// The alternatives of one pattern share their variables, which are the names from `first` on.
    fn bind_once(&mut self, name: &str, by_ref: bool, inner: Pattern, first: usize) -> Pattern {
        let slot = match self.names[first..].iter().find(|(known, _)| known == name) {
            Some((_, Name::Local(slot))) => *slot,
            _ => {
                self.names.push((name.to_owned(), Name::Local(self.slots)));
                self.slots += 1;
                self.slots - 1
            }
        };
        Pattern::Bind {
            slot,
            name: name.to_owned(),
            by_ref,
            inner: inner.into(),
        }
    }

    fn part(&mut self, pattern: &Pat, first: usize) -> Pattern {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Ignore,
            Pat::Paren(inner) => self.part(&inner.pat, first),
            Pat::Ident(found)
                if is_capitalized(&name_of(&found.ident)) && found.subpat.is_none() =>
            {
                self.named_value(None, &found.ident.clone().into())
            }
            Pat::Ident(found) => {
                let inner = found
                    .subpat
                    .as_ref()
                    .map_or(Pattern::Ignore, |(_, inner)| self.part(inner, first));
                self.bind_once(&name_of(&found.ident), found.by_ref.is_some(), inner, first)
            }
            Pat::Path(path) => self.named_value(path.qself.as_ref(), &path.path),
            Pat::Type(typed) => {
                Pattern::Typed(self.part(&typed.pat, first).into(), self.ty(&typed.ty))
            }
            Pat::Reference(inner) => Pattern::Deref(self.part(&inner.pat, first).into()),
            Pat::Lit(literal) => Pattern::Equals(self.boxed(&syn::Expr::Lit(literal.clone()))),
            Pat::Range(range) => Pattern::Range {
                start: range.start.as_ref().map(|start| self.boxed(start)),
                end: range.end.as_ref().map(|end| self.boxed(end)),
                is_inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
            },
            Pat::Or(cases) => Pattern::Either(
                cases
                    .cases
                    .iter()
                    .map(|case| self.part(case, first))
                    .collect(),
            ),
            Pat::Tuple(tuple) => {
                let (before, _, after) = self.around_rest(&tuple.elems, first);
                Pattern::Record(
                    Ty::unknown(),
                    String::new(),
                    Fields::Positional(before, after),
                )
            }
            Pat::TupleStruct(tuple) => {
                let (before, _, after) = self.around_rest(&tuple.elems, first);
                self.record(&tuple.path, Fields::Positional(before, after))
            }
            Pat::Struct(record) => {
                let fields = record
                    .fields
                    .iter()
                    .filter(|field| self.cfg.keeps(&field.attrs));
                let fields = fields
                    .map(|field| (member_name(&field.member), self.part(&field.pat, first)))
                    .collect();
                self.record(&record.path, Fields::Named(fields))
            }
            Pat::Slice(slice) => {
                let (before, rest, after) = self.around_rest(&slice.elems, first);
                Pattern::Slice(before, rest, after)
            }
            _ => {
                let unknown = self.unknown("this kind of pattern");
                Pattern::Equals(self.node(unknown).into())
            }
        }
    }

    fn around_rest<'p>(
        &mut self,
        parts: impl IntoIterator<Item = &'p Pat>,
        first: usize,
    ) -> (Vec<Pattern>, Option<Box<Pattern>>, Vec<Pattern>) {
        let (mut before, mut rest, mut after) = (Vec::new(), None, Vec::new());
        for part in parts {
            let lowered = self.part(part, first);
            match part {
                Pat::Rest(_) => rest = Some(lowered.into()),
                Pat::Ident(found) if matches!(found.subpat.as_ref(), Some((_, inner)) if matches!(**inner, Pat::Rest(_))) => {
                    rest = Some(lowered.into())
                }
                _ if rest.is_some() => after.push(lowered),
                _ => before.push(lowered),
            }
        }
        (before, rest, after)
    }

    fn record(&self, path: &syn::Path, fields: Fields) -> Pattern {
        match self.item(None, path).data() {
            Some((owner, "")) => Pattern::Record(owner.clone(), last_name(path), fields),
            Some((owner, name)) => Pattern::Record(owner.clone(), name.to_owned(), fields),
            None => Pattern::Record(Ty::unknown(), last_name(path), fields),
        }
    }

    /// A constant, or a variant without fields.
    fn named_value(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Pattern {
        let kind = self.path(qself, path);
        if let Kind::Item(item) = &kind
            && let Some((owner, name)) = item.data()
            && name.contains(char::is_lowercase)
        {
            return Pattern::Record(owner.clone(), name.to_owned(), Fields::Named(Vec::new()));
        }
        Pattern::Equals(self.node(kind).into())
    }
}
