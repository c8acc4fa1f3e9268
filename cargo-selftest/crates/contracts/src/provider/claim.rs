//! What a test says of an answer: the parts that the consumer looks at, and no others.
//!
//! The Rust is made from the provider's own types and from values. No text of a contract is part of it.

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT, STRING};
use selftest_cases::case::{Access, Expr, Scope, VarId, print};
use selftest_cases::subject::Subject;
use selftest_source::term::Sort;
use serde_json::Value as Json;

use crate::contract::position_in;
use crate::talk::{Hop, unquoted};

#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    Variant,
    /// With the least and the greatest that would do as well.
    Length(Option<(i128, i128)>),
    Number(Sort, (i128, i128)),
    Whole,
}

pub type Interest<'i> = (&'i [Hop], Aspect);

/// A condition and its opposite.
#[derive(Clone)]
pub struct Claim {
    pub yes: String,
    pub no: String,
}

impl Claim {
    fn new(yes: String, no: String) -> Claim {
        Claim { yes, no }
    }

    fn of(test: String) -> Claim {
        Claim::new(test.clone(), format!("!{test}"))
    }

    /// The claim itself if `holds`, and otherwise its opposite.
    pub fn or_opposite(self, holds: bool) -> Claim {
        if holds {
            self
        } else {
            Claim::new(self.no, self.yes)
        }
    }

    fn equal(left: &str, right: &str) -> Claim {
        Claim::new(format!("{left} == {right}"), format!("{left} != {right}"))
    }

    /// That an `Option` or a `Result` is this variant.
    fn variant(place: &str, name: &str) -> Claim {
        let (own, opposite) = match name {
            "Some" => ("some", "none"),
            "None" => ("none", "some"),
            "Ok" => ("ok", "err"),
            _ => (&*name.to_lowercase(), "ok"),
        };
        Claim::new(
            format!("{place}.is_{own}()"),
            format!("{place}.is_{opposite}()"),
        )
    }

    /// That the option holds an `it` of which this claim is true.
    fn inside(self, option: &str) -> Claim {
        Claim::new(
            format!("{option}.is_some_and(|it| {})", self.yes),
            format!("{option}.is_none_or(|it| {})", self.no),
        )
    }

    fn within(place: &str, ty: &Ty, (least, most): (i128, i128)) -> Option<Claim> {
        let (bottom, top) = print::integer_range(ty);
        let [low, high] =
            [least.max(bottom), most.min(top)].map(|end| print::data(ty, &Value::Int(end), false));
        Some(match (least > bottom, most < top) {
            _ if least == most => Claim::equal(place, &low),
            (true, true) => {
                Claim::of(format!("({low}..={high}).contains(&{place})").replace("(&*", "("))
            }
            (true, false) => Claim::new(format!("{place} >= {low}"), format!("{place} < {low}")),
            (false, true) => Claim::new(format!("{place} <= {high}"), format!("{place} > {high}")),
            (false, false) => return None,
        })
    }

    fn all(claims: impl IntoIterator<Item = Claim>) -> Option<Claim> {
        claims.into_iter().reduce(|one, other| {
            Claim::new(
                format!("{} && {}", one.yes, other.yes),
                format!("{} || {}", one.no, other.no),
            )
        })
    }
}

/// Writes claims about one variable.
pub struct Claimer<'c> {
    pub subject: &'c Subject,
    pub scope: &'c Scope,
    pub var: VarId,
    /// What the holes in its claims stand for.
    pub holes: Vec<Expr>,
}

/// The interests in the part at a position.
fn below_at<'i>(interests: &[Interest<'i>], at: usize) -> Vec<Interest<'i>> {
    let below = |(spot, aspect): &Interest<'i>| Some((spot.strip_prefix(&[Hop::At(at)])?, *aspect));
    interests.iter().filter_map(below).collect()
}

/// The interests in the value itself, and not in its parts.
fn aspects(interests: &[Interest]) -> impl Iterator<Item = Aspect> {
    interests
        .iter()
        .filter(|(spot, _)| spot.is_empty())
        .map(|(_, aspect)| *aspect)
}

/// The first claim about a length that the interests call for.
fn length_of_interest(place: &str, count: usize, interests: &[Interest]) -> Option<Claim> {
    aspects(interests).find_map(|aspect| match aspect {
        Aspect::Length(range) => length(place, count, range),
        _ => None,
    })
}

fn length(place: &str, count: usize, range: Option<(i128, i128)>) -> Option<Claim> {
    match range.unwrap_or((count as i128, count as i128)) {
        (0, 0) => Some(Claim::of(format!("{place}.is_empty()"))),
        (1, most) if most >= isize::MAX as i128 => {
            Some(Claim::of(format!("{place}.is_empty()")).or_opposite(false))
        }
        range => Claim::within(&format!("{place}.len()"), &Ty::plain("usize"), range),
    }
}

impl Claimer<'_> {
    fn hole(&mut self, expr: Expr) -> String {
        format!("${}", position_in(&mut self.holes, expr))
    }

    fn equals_text(&mut self, left: &str, text: &str) -> Claim {
        Claim::equal(left, &self.hole(Expr::text(text)))
    }

    /// That the body of a handler's response has this text in it.
    fn in_body(&mut self, text: &str) -> Claim {
        let (body, text) = (self.whole("$0.1"), self.hole(Expr::text(text)));
        Claim::of(format!("{body}.contains({text})"))
    }

    fn whole(&mut self, rust: &str) -> String {
        let var = Expr::Var(self.var, Access::Read);
        self.hole(if rust == "$0" { var } else { var.wrapped(rust) })
    }

    /// That a plain result is no `Err` and no `None`.
    pub fn is_success(&mut self, ty: &Ty) -> Option<Claim> {
        let (mut layers, mut inner) = (Vec::new(), ty);
        while let Some(next) = inner.inside(&[OPTION, RESULT]) {
            layers.push(if inner.is(OPTION) { "Some" } else { "Ok" });
            inner = next;
        }
        let place = self.whole("$0");
        Some(match layers[..] {
            [] => return None,
            [only] => Claim::variant(&place, only),
            _ => Claim::of(format!(
                "matches!({place}, {}(_{})",
                layers.iter().join("("),
                ")".repeat(layers.len())
            )),
        })
    }

    pub fn of_result(&mut self, ty: &Ty, value: &Value, interests: &[Interest]) -> Option<Claim> {
        let place = self.whole("$0");
        self.part(&place, 0, ty, value, interests)
    }

    fn by_debug(&mut self, place: &str, value: &Value) -> Claim {
        self.equals_text(&format!("format!(\"{{:?}}\", {place})"), &value.to_string())
    }

    /// `place` is `references` references to a value of the type.
    fn part(
        &mut self,
        place: &str,
        references: usize,
        ty: &Ty,
        value: &Value,
        interests: &[Interest],
    ) -> Option<Claim> {
        let here = || aspects(interests);
        if here().next().is_none()
            && interests
                .iter()
                .all(|(spot, _)| matches!(spot[0], Hop::Key(_)))
        {
            return None;
        }
        let (is_whole, bare) = (
            here().any(|aspect| aspect == Aspect::Whole),
            format!("{}{place}", "*".repeat(references)),
        );
        match (ty, value) {
            (Ty::Ref { target, .. }, _) => {
                self.part(place, references + 1, target, value, interests)
            }
            (_, Value::Bool(flag)) if ty.is("bool") => Some(Claim::of(bare).or_opposite(*flag)),
            (_, Value::Int(number)) if ty.is_integer() => {
                let range = if is_whole {
                    (*number, *number)
                } else {
                    here().find_map(|aspect| match aspect {
                        Aspect::Number(_, range) => Some(range),
                        _ => None,
                    })?
                };
                Claim::within(&bare, ty, range)
            }
            (_, Value::Str(text)) if ty.is(STRING) || ty.is("str") => {
                match here().all(|aspect| matches!(aspect, Aspect::Length(_))) {
                    true => length_of_interest(place, text.len(), interests),
                    false => Some(self.equals_text(&format!("&{place}[..]"), text)),
                }
            }
            _ if is_whole => Some(self.by_debug(place, value)),
            (_, Value::Record { name, fields }) if ty.is(OPTION) || ty.is(RESULT) => {
                Some(self.option_or_result(place, ty, name, fields, interests))
            }
            (Ty::Tuple(types), Value::Tuple(parts)) => Claim::all(Vec::from_iter(
                types
                    .iter()
                    .zip(parts)
                    .enumerate()
                    .filter_map(|(at, (ty, part))| {
                        self.part(
                            &format!("{place}.{at}"),
                            0,
                            ty,
                            part,
                            &below_at(interests, at),
                        )
                    }),
            )),
            (_, Value::Seq(items)) if ty.element().is_some() => {
                self.sequence(place, ty.element()?, items, interests)
            }
            (_, Value::Record { .. }) if self.subject.index.type_def(ty).is_some() => {
                self.own_type(place, ty, value, interests)
            }
            _ => Some(self.by_debug(place, value)),
        }
    }

    fn option_or_result(
        &mut self,
        place: &str,
        ty: &Ty,
        name: &str,
        fields: &[(String, Value)],
        interests: &[Interest],
    ) -> Claim {
        let held = ty
            .type_args()
            .get(usize::from(name == "Err"))
            .zip(fields.first())
            .and_then(|(ty, (_, held))| self.part("it", 1, ty, held, &below_at(interests, 0)));
        match held {
            None => Claim::variant(place, name),
            Some(held) if name == "Some" => held.inside(&format!("{place}.as_ref()")),
            Some(held) => {
                let own = name.to_lowercase();
                Claim::of(format!("{place}.as_ref().is_{own}_and(|it| {})", held.yes))
            }
        }
    }

    fn sequence(
        &mut self,
        place: &str,
        element: &Ty,
        items: &[Value],
        interests: &[Interest],
    ) -> Option<Claim> {
        let each = items.iter().enumerate().filter_map(|(at, item)| {
            let claim = self.part("it", 1, element, item, &below_at(interests, at))?;
            let item = if at == 0 {
                format!("{place}.first()")
            } else {
                format!("{place}.get({at})")
            };
            Some(claim.inside(&item))
        });
        let length = length_of_interest(place, items.len(), interests);
        Claim::all(length.into_iter().chain(Vec::from_iter(each)))
    }

    /// A claim about a struct or an enum that the crate defines.
    fn own_type(
        &mut self,
        place: &str,
        ty: &Ty,
        value: &Value,
        interests: &[Interest],
    ) -> Option<Claim> {
        let Value::Record { name, fields } = value else {
            return None;
        };
        let inner = |at: usize| below_at(interests, at);
        let found = self.subject.index.type_def(ty)?;
        let variant = found
            .variants
            .iter()
            .find(|variant| variant.name == *name)?;
        let visible = self.subject.visible_fields(ty, variant, self.scope);
        let (path, mut claims) = (format!("{}::{}", ty.path()?, identifier(name)), Vec::new());
        for (at, (field, part)) in fields
            .iter()
            .enumerate()
            .filter(|(at, _)| !inner(*at).is_empty())
        {
            let Some((_, ty)) = visible.iter().find(|(known, _)| known == field) else {
                return Some(self.by_debug(place, value));
            };
            claims.extend(match found.is_enum {
                true => self.part("it", 1, ty, part, &inner(at)).map(|claim| {
                    Claim::of(format!(
                        "matches!(&{place}, {path} {{ {}: it, .. }} if {})",
                        identifier(field),
                        claim.yes
                    ))
                }),
                false => self.part(
                    &format!("{place}.{}", identifier(field)),
                    0,
                    ty,
                    part,
                    &inner(at),
                ),
            });
        }
        match found.is_enum && claims.is_empty() {
            // This still compiles when the variant has been removed.
            true if fields.is_empty() && self.subject.derives(ty, "Debug") => {
                Some(self.by_debug(place, value))
            }
            true => Some(Claim::of(format!("matches!({place}, {path} {{ .. }})"))),
            false => Claim::all(claims),
        }
    }

    /// That a handler's status is of the same class as this one.
    pub fn of_status(&mut self, status: u16) -> Claim {
        let place = self.whole("$0.0");
        let range = match status {
            ..400 => return Claim::new(format!("{place} < 400"), format!("{place} >= 400")),
            400..500 => (400, 499),
            _ => (500, u16::MAX.into()),
        };
        Claim::within(&place, &Ty::plain("u16"), range).expect("no class is every status")
    }

    pub fn of_response(
        &mut self,
        status: u16,
        body: Option<&Json>,
        interests: &[Interest],
    ) -> Option<Claim> {
        let mut claims = vec![self.of_status(status)];
        for &(spot, aspect) in interests {
            let part = body.and_then(|body| {
                spot.iter().try_fold(body, |part, hop| match hop {
                    Hop::At(at) => part.get(at),
                    Hop::Key(key) => part.get(key),
                })
            });
            let Some((part, whole)) = part.zip(body.map(Json::to_string)) else {
                continue;
            };
            let text = match spot.last() {
                _ if aspect == Aspect::Variant
                    && (spot.is_empty() && status >= 400
                        || !(part.is_string() || part.is_null() || part.is_object())) =>
                {
                    continue;
                }
                _ if aspect == Aspect::Variant && part.is_object() => {
                    // The variant is its one key, or else the text under its tag.
                    let labels = part.as_object()?.iter().filter(|(_, value)| {
                        value.is_string() || part.as_object().is_some_and(|all| all.len() == 1)
                    });
                    let labels = labels.take(1).filter(|_| {
                        !interests
                            .iter()
                            .any(|(other, _)| other.len() > spot.len() && other.starts_with(spot))
                            && !spot.is_empty()
                    });
                    claims.extend(labels.map(|(key, _)| self.in_body(&format!("{key:?}:"))));
                    continue;
                }
                None if !part.is_array() && !part.is_object() => {
                    format!("{}.trim_matches('\"')", self.whole("$0.1"))
                }
                Some(Hop::Key(key))
                    if !part.is_array()
                        && !part.is_object()
                        && whole.matches(&format!("{key:?}:")).count() == 1 =>
                {
                    let body = Expr::Var(self.var, Access::Read).wrapped("$0.1");
                    self.hole(Expr::form(
                        selftest_cases::case::helpers::TEXT,
                        [body, Expr::text(key)],
                    ))
                }
                _ => {
                    claims.push(self.in_body(&part.to_string()));
                    continue;
                }
            };
            claims.extend(match aspect {
                Aspect::Number(sort, range) => {
                    Claim::within("it", &Ty::plain(&sort.to_string()), range).map(|claim| {
                        Claim::of(format!(
                            "{text}.parse().is_ok_and(|it: {sort}| {})",
                            claim.yes
                        ))
                    })
                }
                Aspect::Length(range) => length(&text, part.as_str().map_or(0, str::len), range),
                _ => Some(self.equals_text(&text, &unquoted(part))),
            });
        }
        claims.dedup_by(|one, other| one.yes == other.yes);
        Claim::all(claims)
    }
}
