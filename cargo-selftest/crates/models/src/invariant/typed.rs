//! What a service's declaration already says about its variables, or asks to keep out of the models.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use selftest::model::{Hop, Lens, Op, Root, Term, Variable, Variables};
use selftest::recording::Signature;
use selftest::recording::secret_names::{Verdict, judge};
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_cases::case::print::integer_bits;
use selftest_cases::subject::Subject;
use selftest_source::index::Function;

/// What all of a crate's services share.
pub struct Vocabulary<'a> {
    pub subject: &'a Subject,
    /// The texts in the package's own source.
    pub literals: &'a BTreeSet<String>,
    variants: BTreeSet<&'a str>,
}

#[derive(Clone)]
pub struct Typing<'a> {
    vocabulary: Arc<Vocabulary<'a>>,
    pub function: &'a Function,
    may_change: Vec<bool>,
    /// The types of the parameters and then of the result, at each instantiation that was recorded.
    instances: BTreeSet<Vec<Ty>>,
    signatures: HashSet<Arc<Signature>>,
    last_signature: Option<Arc<Signature>>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(subject: &'a Subject, literals: &'a BTreeSet<String>) -> Vocabulary<'a> {
        let names = |is_enum: bool| -> BTreeSet<&str> {
            let types = subject.index.types.values();
            types
                .filter(|definition| definition.is_enum == is_enum)
                .flat_map(|definition| &definition.variants)
                .map(|variant| variant.name.as_str())
                .collect()
        };
        Vocabulary {
            subject,
            literals,
            variants: &names(true) - &names(false),
        }
    }
}

impl Lens for Typing<'_> {
    fn may_change(&self, position: usize) -> bool {
        self.may_change.get(position) == Some(&true)
    }

    fn is_variant(&self, name: &str) -> bool {
        self.vocabulary.variants.contains(name)
    }
}

impl<'a> Typing<'a> {
    pub fn new(vocabulary: Arc<Vocabulary<'a>>, function: &'a Function) -> Typing<'a> {
        let may_change = function.param_types().map(|ty| {
            ty.any(&|part| matches!(part, Ty::Ref { mutable: true, .. }))
                || vocabulary.subject.is_shared_mutable(ty)
        });
        Typing {
            may_change: may_change.collect(),
            vocabulary,
            function,
            instances: BTreeSet::new(),
            signatures: HashSet::new(),
            last_signature: None,
        }
    }

    /// Takes the types of a recorded call.
    pub fn note(&mut self, signature: &Arc<Signature>) {
        if matches!(&self.last_signature, Some(last) if Arc::ptr_eq(last, signature)) {
            return;
        }
        self.last_signature = Some(Arc::clone(signature));
        if !self.signatures.insert(Arc::clone(signature)) {
            return;
        }
        let params = signature.params.iter().map(|(_, ty)| ty);
        let names = params.chain([&signature.result]);
        let types = names.map(|name| self.vocabulary.subject.canonical(name));
        self.instances.insert(types.collect());
    }

    pub fn merge(&mut self, other: &Typing) {
        for signature in &other.signatures {
            self.note(signature);
        }
    }

    /// The names of a variable's root and fields.
    fn names<'v>(&'v self, variable: &'v Variable) -> Vec<&'v str> {
        let root = match variable.root {
            Some(Root::Argument(at) | Root::After(at, _)) => {
                self.function.params.get(at).map_or("", |param| &param.name)
            }
            Some(Root::Result) => "result",
            // Only a committed model has named it. What is called in that name is no field.
            None => {
                let is_mark = |c: char| !c.is_alphanumeric() && c != '_';
                let words = variable
                    .name
                    .split_inclusive(is_mark)
                    .filter(|word| !word.ends_with('('));
                return words
                    .map(|word| word.trim_end_matches(is_mark))
                    .filter(|word| !word.is_empty())
                    .collect();
            }
        };
        let fields = variable.path.iter().filter_map(|hop| match hop {
            Hop::Field(field) | Hop::Variant(_, field) | Hop::Each(field) => Some(field.as_str()),
            _ => None,
        });
        [root].into_iter().chain(fields).collect()
    }

    /// Whether its names make it a secret or personal data.
    fn is_private(&self, variable: &Variable) -> bool {
        let (options, names) = (&self.function.options, self.names(variable));
        let is_bytes = || {
            let types = self.types(variable, variable.path.len());
            types.iter().filter_map(item_type).any(|item| item.is("u8"))
        };
        names.iter().enumerate().any(|(depth, name)| {
            let is_own = names[depth + 1..].iter().all(|field| *field == "0");
            let is_result = depth == 0 && *name == "result";
            options.redact.iter().any(|redacted| redacted == name)
                || match judge(if is_result { &self.function.name } else { name }) {
                    // `reset_password` does not make a secret of all that it reports.
                    Verdict::Secret | Verdict::Redacted => is_own || !is_result,
                    Verdict::Token | Verdict::Phone | Verdict::Personal => is_own,
                    Verdict::Key => is_own && is_bytes(),
                    // Their texts can be stated only if they are in the source.
                    Verdict::Person | Verdict::Plain | Verdict::Revealed => false,
                }
        })
    }

    /// Whether it states the value of a secret or of personal data, or a text that is not in the source.
    pub fn discloses(&self, term: &Term, variables: &Variables) -> bool {
        fn has_constant(term: &Term) -> bool {
            match term {
                Term::Apply(_, operands) => operands.iter().any(has_constant),
                other => matches!(other, Term::Constant(_)),
            }
        }
        let is_private = |variable: usize| {
            let variable = &variables.all[variable];
            !variable.name.ends_with(".len()") && self.is_private(variable)
        };
        !self.is_public(term) || has_constant(term) && term.variables().into_iter().any(is_private)
    }

    /// A secret was recorded as a stand-in, and a time or what is ignored varies. A `Formatter` is not data.
    pub fn hides(&self, variable: &Variable) -> bool {
        let (options, names) = (&self.function.options, self.names(variable));
        let is_ignored = |path: &String| names.starts_with(&path.split('.').collect::<Vec<_>>());
        const INCIDENTAL: [&str; 3] = ["::SystemTime", "::Instant", "::fmt::Formatter"];
        let is_incidental = |ty: &Ty| {
            ty.path()
                .is_some_and(|path| INCIDENTAL.iter().any(|name| path.ends_with(name)))
        };
        self.is_private(variable)
            || options.ignore.iter().any(is_ignored)
            || (0..=variable.path.len())
                .any(|depth| self.types(variable, depth).iter().any(is_incidental))
    }

    /// Its type after so many hops, at each instantiation where that is known.
    fn types(&self, variable: &Variable, depth: usize) -> Vec<Ty> {
        let at = match variable.root {
            Some(Root::Argument(at) | Root::After(at, _)) => at,
            _ => self.function.params.len(),
        };
        let follow = |types: &Vec<Ty>| {
            let mut hops = variable.path[..depth].iter();
            hops.try_fold(types.get(at)?.pointee().clone(), |ty, hop| {
                Some(self.part(&ty, hop)?.pointee().clone())
            })
        };
        self.instances.iter().filter_map(follow).collect()
    }

    fn part(&self, ty: &Ty, hop: &Hop) -> Option<Ty> {
        let argument = |at: usize| ty.type_args().get(at).copied().cloned();
        let list = |item: Ty| Ty::Slice(Box::new(item));
        match (hop, ty) {
            (Hop::Length, _) => Some(Ty::plain("usize")),
            (Hop::Success, _) => argument(0),
            (Hop::Failure, _) => argument(1),
            (Hop::Keys, _) => argument(0).map(list),
            (Hop::Values, _) => argument(1).map(list),
            (Hop::Each(field), _) => self
                .part(item_type(ty)?.pointee(), &Hop::Field(field.clone()))
                .map(list),
            (Hop::Field(field), Ty::Tuple(parts)) => {
                parts.get(field.parse::<usize>().ok()?).cloned()
            }
            (Hop::Field(_), _) if ty.path()?.starts_with("std::ops::Range") => argument(0),
            (Hop::Field(field), _) => self.vocabulary.subject.field_type(ty, None, field),
            (Hop::Variant(variant, field), _) => {
                self.vocabulary.subject.field_type(ty, Some(variant), field)
            }
        }
    }

    /// Whether the types alone make the term true.
    pub fn says(&self, term: &Term, variables: &Variables) -> bool {
        self.is_said(term, &[], variables)
    }

    /// Whether the term may be stated. It may not if that would put a text from the traffic into a
    /// committed file.
    pub fn is_public(&self, term: &Term) -> bool {
        /// So many letters in a list are taken for a text.
        const MIN_SPELLED: usize = 4;
        fn letter(item: &Value) -> Option<char> {
            match item {
                Value::Char(letter) => Some(*letter),
                Value::Int(byte @ 32..127) => Some(char::from(*byte as u8)),
                _ => None,
            }
        }
        fn texts(value: &Value) -> Vec<String> {
            match value {
                Value::Str(text) | Value::Text(text) => vec![text.clone()],
                Value::Bytes(bytes) => vec![String::from_utf8_lossy(bytes).into_owned()],
                Value::Seq(items)
                    if items.len() >= MIN_SPELLED
                        && items.iter().all(|item| letter(item).is_some()) =>
                {
                    vec![items.iter().filter_map(letter).collect()]
                }
                other => other.children().flat_map(texts).collect(),
            }
        }
        match term {
            Term::Constant(value) => texts(value)
                .iter()
                .all(|text| text.is_empty() || self.vocabulary.literals.contains(text)),
            Term::Apply(_, operands) => operands.iter().all(|operand| self.is_public(operand)),
            _ => true,
        }
    }

    /// Behind `&`, only a cell changes.
    fn cannot_change(&self, variable: &Variable) -> bool {
        let is_shared = matches!(variable.root, Some(Root::Argument(at)) if matches!(self.function.params[at].ty, Ty::Ref { mutable: false, .. }));

        let types = self.types(variable, variable.path.len());
        is_shared && types.iter().any(Ty::is_data) && variable.path.last() != Some(&Hop::Length)
    }

    /// `items` are the types that [`Term::Item`] has.
    fn is_said(&self, term: &Term, items: &[Ty], variables: &Variables) -> bool {
        let types_of = |term: &Term| match term {
            Term::Variable(variable) => {
                let variable = &variables.all[*variable];
                self.types(variable, variable.path.len())
            }
            Term::Item(_) => items.to_vec(),
            _ => Vec::new(),
        };
        let limits = |term: &Term| {
            let parts = match term {
                Term::Apply(Op::Add, operands) => operands.as_slice(),
                single => std::slice::from_ref(single),
            };
            let ranges = parts.iter().map(|part| narrowest(&types_of(part)));
            ranges.fold([0.0; 2], |sum, range| {
                [sum[0] + range[0], sum[1] + range[1]]
            })
        };
        let Term::Apply(op, operands) = term else {
            return false;
        };
        match (op, &operands[..]) {
            (Op::All, [list, fact]) => {
                let items: Vec<Ty> = types_of(list)
                    .iter()
                    .filter_map(|ty| Some(item_type(ty)?.pointee().clone()))
                    .collect();
                self.is_said(fact, &items, variables)
            }
            (Op::AtLeast, [_, Term::Constant(Value::Seq(items))]) => items.is_empty(),
            (Op::AtLeast, [subject, Term::Constant(Value::Int(bound))]) => {
                *bound as f64 == limits(subject)[0]
            }
            (Op::AtMost, [subject, Term::Constant(Value::Int(bound))]) => {
                *bound as f64 >= limits(subject)[1]
            }
            (Op::Unequal, [subject, Term::Constant(Value::Int(0))]) => {
                types_of(subject).iter().any(is_non_zero)
            }
            (Op::Equal, [Term::Variable(length), Term::Constant(_)]) => {
                let length = &variables.all[*length];
                length.path.last() == Some(&Hop::Length)
                    && self
                        .types(length, length.path.len() - 1)
                        .iter()
                        .any(|ty| matches!(ty, Ty::Array(..)))
            }
            (Op::Equal, [Term::Variable(after), Term::Variable(before)])
                if variables.before(*after) == Some(*before) =>
            {
                self.cannot_change(&variables.all[*before])
            }
            (Op::OneOf, [subject, choices @ ..])
                if matches!(choices, [Term::Constant(Value::Record { .. }), ..]) =>
            {
                let has_others = |ty: &Ty| match self.vocabulary.subject.index.type_def(ty) {
                    Some(definition) => definition.variants.len() > choices.len(),
                    None => ty.is("std::cmp::Ordering") && choices.len() < 3,
                };
                !types_of(subject).iter().any(has_others)
            }
            (Op::IsOk, [subject]) => types_of(subject).iter().any(|ty| {
                let error = ty.type_args().pop();
                ty.is(RESULT) && error.is_some_and(|error| error.is("std::convert::Infallible"))
            }),
            _ => false,
        }
    }
}

fn item_type(list: &Ty) -> Option<&Ty> {
    let first = list.type_args().first().copied();
    list.element().or(first.filter(|_| !list.is(OPTION)))
}

fn is_non_zero(ty: &Ty) -> bool {
    ty.path()
        .is_some_and(|path| path.starts_with("std::num::NonZero"))
}

/// The range that the tightest of the types allows. An integer of no known type may be unsigned.
fn narrowest(types: &[Ty]) -> [f64; 2] {
    let range = |ty: &Ty| {
        if is_non_zero(ty) {
            return Some([1.0, f64::INFINITY]);
        }
        let span = 2.0_f64.powi(integer_bits(ty) as i32);
        let is_signed = ty.path()?.starts_with('i');
        ty.is_integer().then_some(if is_signed {
            [-span / 2.0, span / 2.0 - 1.0]
        } else {
            [0.0, span - 1.0]
        })
    };
    let ranges = types.iter().filter_map(range);
    ranges
        .reduce(|one, other| [one[0].max(other[0]), one[1].min(other[1])])
        .unwrap_or([0.0, f64::INFINITY])
}
