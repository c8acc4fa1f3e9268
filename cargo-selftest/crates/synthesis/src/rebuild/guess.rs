//! Values that the recording does not say how to build: fixtures, constructors and made-up data.

use std::rc::Rc;

use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::shape::{ARC, BOX, OPTION, RESULT, STRING};
use selftest_base::ty::{Bound, Ty, last_segment};
use selftest_cases::case::{Expr, Scope};

use selftest_cases::emit::literal::{self, field};
use selftest_cases::emit::stand_in::stand_in;
use selftest_cases::emit::{everyday, standard};
use selftest_cases::subject::{Reject, Subject};
use selftest_source::index::{Function, Role, Variant};

use super::draft::{Draft, to_success, unwrap};
use super::link::Played;
use super::objects::Hop;
use super::{decoded, default_call};

/// Constructors may need values that need constructors.
const DEEPEST: usize = 4;

const MOST_SET_FIELDS: usize = 8;

const NUMBERS: [i128; 7] = [3, 1, 4, 2, 0, 7, 5];
const WORDS: [&str; 5] = ["apple", "maple", "pear", "", "plum"];

/// `culprit` is the part of the parameter's type that could not be built.
pub fn cannot_build(
    subject: &Subject,
    scope: &Scope,
    param: &str,
    ty: &Ty,
    culprit: &Ty,
) -> Reject {
    let what = if param == "self" {
        "its receiver".to_owned()
    } else {
        format!("`{param}`")
    };
    let wanted = if subject.index.type_def(ty.pointee()).is_some() {
        ty.pointee()
    } else {
        culprit.peeled()
    };
    let shown = wanted.to_string().replace("crate::", "");
    if !subject.can_name(wanted, &scope.clone().or(Some(Vec::new()))) {
        return Reject::new(
            format!("a test of it cannot name the `{shown}` that {what} held"),
            "call it in a test with a type that the crate exports, or mark it `#[selftest::skip]`",
        );
    }
    let returned = if matches!(wanted, Ty::Dyn(_)) {
        format!("Box<{shown}>")
    } else {
        shown.clone()
    };
    let is_serde = ["Serialize", "Deserialize"]
        .iter()
        .all(|name| subject.implements(wanted, name));
    Reject::new(
        format!("no literal or recorded call builds the `{shown}` for {what}"),
        match is_serde && !subject.dependencies.contains("serde_json") {
            true => "run `cargo add --dev serde_json`, with which a recorded one can be read back"
                .to_owned(),
            false => format!("add `#[selftest::fixture] pub fn example() -> {returned}`"),
        },
    )
}

impl Draft<'_> {
    /// Something of type `ty`, as much like the value as can be had.
    pub(super) fn guess(&mut self, ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
        let way =
            (*value == Value::Opaque).then(|| (ty.clone(), typed, self.guessing, self.inventions));
        if let Some((culprit, inventions)) = way.as_ref().and_then(|way| self.dead_ends.get(way)) {
            self.unbuildable.get_or_insert_with(|| culprit.clone());
            self.inventions = *inventions;
            return None;
        }
        self.guessing += 1;
        let expr = (self.guessing <= DEEPEST)
            .then(|| self.guess_by_kind(ty, value, typed))
            .flatten();
        self.guessing -= 1;
        if expr.is_none() {
            let culprit = self.unbuildable.get_or_insert_with(|| ty.clone());
            self.dead_ends
                .extend(way.map(|way| (way, (culprit.clone(), self.inventions))));
        }
        expr
    }

    fn guess_by_kind(&mut self, ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
        match ty {
            Ty::FnPointer(callable) => return self.closure(callable),
            Ty::Impl(bounds) | Ty::Dyn(bounds) => {
                return match bounds.iter().find_map(|bound| bound.callable.as_ref()) {
                    Some(callable) => self.closure(callable),
                    None => match self.implementor(bounds) {
                        Some(implementor) => self.build(&implementor, value, true),
                        None => Some(
                            self.fixture(&Ty::named(BOX, [ty.clone()]), value)?
                                .wrapped("*$0"),
                        ),
                    },
                };
            }
            _ => {}
        }
        let is_own = self.subject.index.type_def(ty).is_some();
        self.constant_like(ty, value)
            .or_else(|| self.attempt(|draft| draft.known_way(ty, Some(value.content()))))
            .or_else(|| self.deserialized(ty, value))
            .or_else(|| self.fixture(ty, value))
            .or_else(|| {
                self.constructor(ty, value, &|function| is_own && fits_view(function, value))
            })
            .or_else(|| {
                (is_own && self.recipe.variant == 0 && !is_seen_whole(value))
                    .then(|| self.without_arguments(ty))
                    .flatten()
            })
            .or_else(|| self.attempt(|draft| draft.with_fields_set(ty, value)))
            .or_else(|| (self.recipe.variant % 3 == 1).then(|| self.any_constant(ty))?)
            // Recorded values can be extreme, so half the variants start with small ones.
            .or_else(|| {
                self.attempt(|draft| {
                    (draft.recipe.variant >= 2).then(|| draft.sample(ty, value, typed))?
                })
            })
            .or_else(|| self.attempt(|draft| draft.known_way(ty, None)))
            .or_else(|| self.attempt(|draft| draft.sample(ty, value, typed)))
            .or_else(|| self.attempt(|draft| draft.standard(ty)))
            .or_else(|| self.attempt(|draft| draft.foreign(ty, value, typed)))
            .or_else(|| self.without_arguments(ty))
            .or_else(|| {
                self.constructor(ty, &Value::Opaque, &|function| {
                    is_own && !function.has_receiver()
                })
            })
            .or_else(|| {
                self.constructor(ty, &Value::Opaque, &|function| {
                    is_own
                        && function
                            .params
                            .iter()
                            .all(|param| param.ty.pointee().path() != ty.path())
                })
            })
    }

    pub(super) fn fixture(&mut self, ty: &Ty, value: &Value) -> Option<Expr> {
        self.constructor(ty, value, &|function| function.role == Role::Fixture)
    }

    /// A shared state as it is when a program starts.
    pub(super) fn fresh(&mut self, ty: &Ty, seen: &Value) -> Option<Expr> {
        self.guessing += 1;
        let made = self.fixture(ty, &Value::Opaque).or_else(|| {
            match (ty.inside(&[ARC]), self.subject.index.type_def(ty)) {
                (Some(inner), _) => {
                    Some(self.fresh(inner, seen)?.wrapped("std::sync::Arc::new($0)"))
                }
                (_, Some(_)) => self
                    .without_arguments(ty)
                    .or_else(|| self.build(ty, seen, true)),
                _ => Some(default_call(ty)),
            }
        });
        self.guessing -= 1;
        made
    }

    /// Counts an invention, and returns a number to choose it by.
    pub(super) fn invent(&mut self) -> usize {
        self.inventions += 1;
        self.inventions - 1 + self.recipe.variant * (1 + self.inventions / 3)
    }

    pub(super) fn implementor(&self, bounds: &[Bound]) -> Option<Ty> {
        stand_in(self.subject, &self.scope, bounds)
    }

    /// A type of the standard library that has no literal.
    fn standard(&mut self, ty: &Ty) -> Option<Expr> {
        let choice = self.invent();
        standard::made_up(ty, choice, &mut |ty, value, typed| {
            self.build(ty, value, typed)
        })
    }

    /// A recorded call that made an object with this view, or with `None` any object of the type.
    fn known_way(&mut self, ty: &Ty, view: Option<&Value>) -> Option<Expr> {
        let callable = |(way, _): &&(Rc<Played>, Vec<Hop>)| {
            self.subject.can_call(self.function(way), &self.scope)
        };
        let ways: Vec<_> = self
            .linker
            .known_ways
            .get(ty)?
            .iter()
            .filter(callable)
            .collect();
        let (way, path) = match view {
            Some(view) if is_seen_whole(view) => ways.into_iter().find(|(way, _)| {
                super::link::objects_in(&way.result)
                    .first()
                    .is_some_and(|made| made.view == *view)
            })?,
            Some(_) => return None,
            None => ways[self.invent().checked_rem(ways.len())?],
        };
        self.made_by(way, path, ty)
    }

    fn made_by(&mut self, played: &Played, path: &[Hop], wanted: &Ty) -> Option<Expr> {
        let (expr, ty) = self.call(played).ok()?;
        let (expr, ty, _) = unwrap(self.subject, expr, ty, path)?;
        (ty.path() == wanted.path()).then_some(expr)
    }

    pub(super) fn deserialized(&mut self, ty: &Ty, value: &Value) -> Option<Expr> {
        let can_read =
            self.subject.implements(ty, "Deserialize") || self.subject.index.type_def(ty).is_none();
        let serialized = everyday::serialized(value).filter(|_| can_read)?;
        decoded::from_serialized(self.subject, &self.scope, ty, serialized)
    }

    /// The first function that `admits` and that returns the type, given the fields of the view by name.
    fn constructor(
        &mut self,
        ty: &Ty,
        value: &Value,
        admits: &dyn Fn(&Function) -> bool,
    ) -> Option<Expr> {
        let subject = self.subject;
        let makes_it = |function: &Function| {
            let made = function.success_type();
            let is_foreign = made.path().is_some_and(|path| !path.starts_with("crate::"));
            let is_same =
                made.path() == ty.path() || (function.role == Role::Fixture && is_foreign);
            // `Box<A>` is no `Box<B>`, though `Stack<T>` can be a `Stack<u8>`.
            let is_generic = |arg: &Ty| arg.any(&|part| matches!(part, Ty::Param(_)));
            let mut args = made.type_args().into_iter().zip(ty.type_args());
            is_same && args.all(|(one, other)| one == other || is_generic(one))
        };
        let makers = subject.makers(last_segment(ty.path()?)).iter();
        let mut found = Vec::from_iter(makers.map(|&at| (at, &subject.index.functions[at])));
        found.retain(|(_, function)| {
            makes_it(function) && admits(function) && subject.can_call(function, &self.scope)
        });
        let is_fallible = |function: &Function| *function.success_type() != function.result;
        found.sort_by_key(|(_, function)| {
            (
                is_fallible(function),
                function.params.len(),
                function.name != "new",
            )
        });
        found.into_iter().find_map(|(position, function)| {
            let made = function.success_type();
            let instance = self.linker.maker(position, ty);
            let args = function.params.iter().map(|param| {
                argument_in(function, &param.name, value)
                    .cloned()
                    .unwrap_or(Value::Opaque)
            });
            let played = Played::unrecorded(instance, args.collect());
            let path = to_success(&function.result).filter(|_| is_fallible(function));
            self.attempt(|draft| draft.made_by(&played, path.as_slice(), made))
        })
    }

    /// `new()`, `default()` or a constant.
    fn without_arguments(&mut self, ty: &Ty) -> Option<Expr> {
        self.subject.can_name(ty, &self.scope).then_some(())?;
        let subject = self.subject;
        self.constructor(ty, &Value::Opaque, &|function| function.params.is_empty())
            .or_else(|| subject.implements(ty, "Default").then(|| default_call(ty)))
            .or_else(|| self.constants(ty).next().map(|path| Expr::form(path, [])))
    }

    /// A struct that has no literal, as its default with the public fields set. Settings are often made so.
    fn with_fields_set(&mut self, ty: &Ty, value: &Value) -> Option<Expr> {
        let definition = self.subject.index.type_def(ty).filter(|it| !it.is_enum)?;
        let variant = definition.variants.first()?;
        let api = self.scope.as_ref().map(|_| Vec::new());
        let fields = self.subject.visible_fields(ty, variant, &api);
        let is_whole = fields.len() == variant.fields.len();
        let is_wanted = match is_seen_whole(value) {
            true => is_whole,
            false => self.recipe.variant % 2 == 1,
        };
        let has_literal = is_whole && !(variant.non_exhaustive && self.scope.is_none());
        (is_wanted && !has_literal && (1..=MOST_SET_FIELDS).contains(&fields.len()))
            .then_some(())?;
        let (mut args, mut rust) = (
            vec![self.without_arguments(ty)?],
            "{ let mut it = $0; ".to_owned(),
        );
        for (name, ty) in fields {
            rust += &format!("it.{} = ${}; ", identifier(name), args.len());
            args.push(self.build(&ty, field(value, name).unwrap_or(&Value::Opaque), false)?);
        }
        Some(Expr::form(rust + "it }", args))
    }

    /// The paths of the constants of this type that the test can name.
    fn constants(&self, ty: &Ty) -> impl Iterator<Item = &str> {
        let all = self.subject.index.constants.iter();
        let usable = all.filter(move |it| it.ty == *ty && it.reach.includes(self.scope.as_deref()));
        usable.map(|constant| constant.path.as_str())
    }

    /// The constant that is named as the value prints: `HOST` for `"host"`, `HTTP_2` for `HTTP/2.0`.
    fn constant_like(&self, ty: &Ty, value: &Value) -> Option<Expr> {
        let letters = |text: &str| {
            let letters = text.replace(|c: char| !c.is_ascii_alphanumeric(), "");
            letters.trim_end_matches('0').to_ascii_lowercase()
        };
        (self.subject.index.type_def(ty).is_some() && is_seen_whole(value)).then_some(())?;
        let mut constants = self.constants(ty).peekable();
        constants.peek()?;
        let printed = letters(&value.content().to_string());
        let path = constants.find(|path| letters(last_segment(path)) == printed)?;
        Some(Expr::form(path, []))
    }

    fn any_constant(&mut self, ty: &Ty) -> Option<Expr> {
        self.subject.index.type_def(ty)?;
        let count = self.constants(ty).count();
        let choice = (count > 0).then(|| self.invent())?;
        Some(Expr::form(self.constants(ty).nth(choice % count)?, []))
    }

    /// A literal of made-up values. A collection that was capped keeps the items that were seen.
    fn sample(&mut self, ty: &Ty, like: &Value, typed: bool) -> Option<Expr> {
        let mut guards = self.subject.guards(ty.path().unwrap_or_default());
        if guards.any(|guard| self.subject.is_usable_guard(guard, &self.scope)) {
            return None;
        }
        let choice = self.invent();
        if self.target.shared_state.is_some()
            && ["Mutex", "RwLock"].contains(&last_segment(ty.path().unwrap_or_default()))
        {
            return self
                .subject
                .can_name(ty, &self.scope)
                .then(|| default_call(ty));
        }
        let own = self.subject.index.type_def(ty).and_then(|found| {
            found
                .variants
                .get(choice.checked_rem(found.variants.len())?)
        });
        let value = made_up(ty.peeled(), like, own, choice)?;
        // Made-up data nests only as deep as its type does, unless the type is one of the crate's.
        let allowance = usize::from(own.is_none());
        self.guessing -= allowance;
        let expr = self.shallow(ty, &value, typed);
        self.guessing += allowance;
        expr.map(|expr| as_one_literal(ty, expr, typed))
    }
}

/// A list of plain data is one hole in the probe, rather than one for each item.
fn as_one_literal(ty: &Ty, expr: Expr, typed: bool) -> Expr {
    let data = expr.nodes().into_iter().filter_map(Expr::value).cloned();
    let items = Value::Seq(data.collect());
    let is_plain = |element: &Ty| element.is_scalar() || *element == Ty::text();
    let is_flat = ty.peeled().element().is_some_and(is_plain);
    literal::data(ty, &items, typed)
        .filter(|_| is_flat)
        .unwrap_or(expr)
}

fn is_seen_whole(value: &Value) -> bool {
    super::objects::is_complete(value.content())
}

/// Whether each parameter of a constructor has its value in the view.
fn fits_view(function: &Function, value: &Value) -> bool {
    !function.params.is_empty()
        && !function.has_receiver()
        && function.params.iter().all(|param| {
            argument_in(function, &param.name, value).is_some_and(|found| {
                !param.ty.is_data() && is_seen_whole(found) && field(value, &param.name).is_some()
                    || literal::conform(&param.ty, found).is_some()
            })
        })
}

fn argument_in<'a>(function: &Function, param: &str, value: &'a Value) -> Option<&'a Value> {
    field(value, param).or_else(|| match value.content() {
        _ if function.params.len() > 1 => None,
        Value::Record { fields, .. } if fields.len() == 1 => Some(&fields[0].1),
        plain @ (Value::Str(_) | Value::Int(_)) => Some(plain),
        _ => None,
    })
}

/// A made-up value whose parts are left opaque. `own` is the variant to use for a type of the
/// crate.
fn made_up(target: &Ty, like: &Value, own: Option<&Variant>, choice: usize) -> Option<Value> {
    let number = NUMBERS[choice % NUMBERS.len()];

    Some(match (target, like.content()) {
        _ if target.is_integer() => Value::Int(number),
        _ if target.is_float() => Value::Float((number as f64 + 0.5).to_bits()),
        _ if target.is("bool") => Value::Bool(choice.is_multiple_of(2)),
        _ if target.is("char") => Value::Char((b'a' + number as u8).into()),
        _ if target.is("str") || target.is(STRING) => {
            Value::Str(WORDS[choice % WORDS.len()].to_owned())
        }
        _ if target.is(OPTION) => Value::variant("Some", [Value::Opaque]),
        _ if target.is(RESULT) => Value::variant("Ok", [Value::Opaque]),
        (Ty::Tuple(parts), _) => Value::Tuple(vec![Value::Opaque; parts.len()]),
        (Ty::Array(_, length), _) => Value::Seq(vec![
            Value::Opaque;
            length
                .to_string()
                .parse()
                .ok()
                .filter(|&length| length <= 64)?
        ]),
        (_, Value::Seq(items)) if items.last() == Some(&Value::Capped) => {
            Value::Seq(items[..items.len() - 1].iter().take(8).cloned().collect())
        }
        (Ty::Path { path, .. }, _) if path.starts_with("std::ops::Range") => {
            let ends = [
                ("start", !path.contains("RangeTo"), number % 2),
                ("end", !path.ends_with("From"), 2 + number % 3),
            ];
            let ends = ends
                .into_iter()
                .filter(|(_, has, _)| *has && !path.ends_with("Full"));
            Value::record("Range", ends.map(|(end, _, at)| (end, Value::Int(at))))
        }
        (Ty::Path { path, .. }, _) if path.starts_with("std::") && path.ends_with("Map") => {
            Value::Map(vec![(Value::Opaque, Value::Opaque); 2])
        }
        _ if target.is("std::str::Chars") => Value::Seq(
            WORDS[choice % WORDS.len()]
                .chars()
                .map(Value::Char)
                .collect(),
        ),
        _ if target.element().is_some() || literal::is_sequence(target) => {
            Value::Seq(vec![Value::Opaque; 3])
        }
        _ => match own {
            Some(variant) => {
                let names = variant.fields.iter().map(|field| field.name.as_str());
                Value::record(&variant.name, names.map(|name| (name, Value::Opaque)))
            }
            None => everyday::sample(target, number.max(1))?,
        },
    })
}
