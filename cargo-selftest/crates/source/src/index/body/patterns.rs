//! From syntax to [`Pattern`].

use selftest_base::ty::Ty;
use syn::Pat;

use super::expressions::{Lowering, member_name};
use super::{Item, Pattern};
use crate::index::parse::name_of;

impl Lowering<'_> {
    pub fn pattern(&self, pattern: &Pat) -> Pattern {
        match pattern {
            Pat::Ident(binding) => {
                let variable = Pattern::Variable {
                    name: name_of(&binding.ident),
                    by_ref: binding.by_ref.is_some(),
                };
                match &binding.subpat {
                    Some((_, inner)) => Pattern::All(vec![variable, self.pattern(inner)]),
                    // `None`, or a constant.
                    None if name_of(&binding.ident).starts_with(char::is_uppercase) => {
                        Pattern::IGNORED
                    }
                    None => variable,
                }
            }
            Pat::Type(typed) => self.typed(typed),
            Pat::Guard(guarded) => self.pattern(&guarded.pat),
            Pat::Paren(inner) => self.pattern(&inner.pat),
            Pat::Reference(inner) => Pattern::Deref(self.pattern(&inner.pat).into()),
            Pat::Or(or) => Pattern::All(or.cases.iter().map(|case| self.pattern(case)).collect()),
            Pat::Slice(slice) => {
                let part = |part: &Pat| match part {
                    Pat::Ident(syn::PatIdent {
                        subpat: Some((_, rest)),
                        ..
                    }) if matches!(**rest, Pat::Rest(_)) => self.pattern(part),
                    _ => Pattern::Element(self.pattern(part).into()),
                };
                Pattern::All(slice.elems.iter().map(part).collect())
            }
            Pat::Tuple(tuple) => destructuring(None, self.positional(&tuple.elems)),
            Pat::TupleStruct(tuple) => destructuring(
                Some(self.item(tuple.qself.as_ref(), &tuple.path)),
                self.positional(&tuple.elems),
            ),
            Pat::Struct(record) => {
                let fields = record.fields.iter();
                let fields =
                    fields.map(|field| (member_name(&field.member), self.pattern(&field.pat)));
                let item = self.item(record.qself.as_ref(), &record.path);
                destructuring(Some(item), fields.collect())
            }
            _ => Pattern::IGNORED,
        }
    }

    pub fn typed(&self, typed: &syn::PatType) -> Pattern {
        Pattern::Typed(self.pattern(&typed.pat).into(), self.context.ty(&typed.ty))
    }

    /// Those after a `..` get a name that no field has.
    fn positional<'p>(&self, parts: impl IntoIterator<Item = &'p Pat>) -> Vec<(String, Pattern)> {
        let mut is_counted = true;
        let field = |(position, part): (usize, &Pat)| {
            is_counted &= !matches!(part, Pat::Rest(_));
            let name = is_counted.then(|| position.to_string());
            (name.unwrap_or_default(), self.pattern(part))
        };
        parts.into_iter().enumerate().map(field).collect()
    }
}

fn destructuring(item: Option<Item>, fields: Vec<(String, Pattern)>) -> Pattern {
    let (owner, variant) = match item {
        Some(Item::Data(owner, variant)) => (owner, variant),
        _ => (Ty::unknown(), String::new()),
    };
    Pattern::Fields {
        owner,
        variant,
        fields,
    }
}
