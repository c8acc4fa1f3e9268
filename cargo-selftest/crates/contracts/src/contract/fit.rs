//! Whether what one side writes can be read by the other, as far as the types alone tell.
//!
//! What depends on the value passes here: an unknown variant, or a number in a request that may be
//! too large. Playing the conversations finds whether such a value is ever sent.

use selftest_source::index::listed;
use selftest_source::term::Sort;

use super::form::{Absence, Choice, Form, Layout, OWN, Record, Tagging};

/// Other crates' types that are written as a text.
const TEXTS: &str =
    "DateTime Decimal IpAddr NaiveDate NaiveDateTime NaiveTime PathBuf SocketAddr Url Uuid Version";

#[derive(Default)]
pub struct Fitter {
    /// The provider writes. Its numbers may come from any state, so they must always fit.
    pub is_answer: bool,
    /// What could not be compared.
    pub doubts: Vec<String>,
}

/// Whether every value of one is a value of the other.
fn is_within(one: Sort, other: Sort) -> bool {
    (other.is_signed() || !one.is_signed()) && one.max() <= other.max()
}

impl Fitter {
    fn sides(&self) -> (&'static str, &'static str) {
        match self.is_answer {
            true => ("the provider", "the consumer"),
            false => ("the consumer", "the provider"),
        }
    }

    /// `place` is what a message calls the value. An error is the whole message.
    pub fn fit(&mut self, place: &str, written: &Form, read: &Form) -> Result<(), String> {
        let (writer, reader) = self.sides();
        let misfit =
            || format!("{writer} writes {place} as `{written}`, and {reader} reads `{read}`");
        let fits = match (written.bare(), read.bare()) {
            (_, Form::Unit) | (Form::Unit, Form::Option(_)) | (Form::Text, Form::Text) => true,
            (_, Form::Opaque(name)) if name == "Value" => true,
            (Form::Opaque(one), Form::Opaque(other))
                if one == other && one != "_" && !one.starts_with(OWN) =>
            {
                true
            }
            (Form::Opaque(name), Form::Text) if listed(TEXTS, name) => true,
            (Form::Option(one), Form::Option(other))
            | (Form::List(one), Form::List(other))
            | (Form::Map(one), Form::Map(other)) => {
                return self.fit(place, one, other);
            }
            (one, Form::Option(other)) => return self.fit(place, one, other),
            (Form::Opaque(name), Form::Scalar(_)) | (Form::Scalar(_), Form::Opaque(name))
                if listed(TEXTS, name) && name != "Decimal" =>
            {
                false
            }
            (Form::Opaque(_), _) | (_, Form::Opaque(_)) | (Form::Map(_), Form::Struct(_)) => {
                self.doubts
                    .push(format!("{}, which cannot be compared", misfit()));
                true
            }
            (Form::Scalar(one), Form::Scalar(other)) if one.is_integer() && other.is_integer() => {
                !self.is_answer || is_within(*one, *other)
            }
            (Form::Scalar(one), Form::Scalar(other)) => {
                one == other || (other.is_float() && (one.is_float() || one.is_integer()))
            }
            (Form::Scalar(Sort::Char), Form::Text) => true,
            (Form::Enum(one), Form::Enum(other)) => self.choices(place, one, other)?,
            (Form::Enum(choice), Form::Text) | (Form::Text, Form::Enum(choice))
                if choice.tagging == Tagging::External =>
            {
                choice
                    .variants
                    .iter()
                    .any(|variant| variant.layout == Layout::Unit)
            }
            (Form::Enum(choice), other) | (other, Form::Enum(choice))
                if choice.tagging == Tagging::Number =>
            {
                matches!(other, Form::Scalar(sort) if sort.is_integer())
            }
            (Form::Enum(choice), other) | (other, Form::Enum(choice)) => {
                choice.tagging == Tagging::Untagged
                    || (choice.tagging != Tagging::External && other.is_object())
            }
            (Form::Struct(one), Form::Struct(other)) => self.records(place, one, other)?,
            (Form::Struct(one), Form::Map(entry)) if one.layout == Layout::Named => {
                let Form::Struct(pair) = &**entry else {
                    return Err(misfit());
                };
                let mut members = one.members().into_iter();
                return members
                    .try_for_each(|member| self.fit(place, &member.form, &pair.fields[1].form));
            }
            (Form::Struct(record), Form::List(_)) | (Form::List(_), Form::Struct(record)) => {
                record.layout == Layout::Tuple
            }
            _ => false,
        };
        fits.then_some(()).ok_or_else(misfit)
    }

    /// Fits two enums. `false` means that they differ as a whole, which the caller words.
    fn choices(&mut self, place: &str, written: &Choice, read: &Choice) -> Result<bool, String> {
        if [written, read]
            .iter()
            .any(|choice| choice.tagging == Tagging::Untagged)
        {
            return Ok(true);
        }
        if [&written.tagging, &read.tagging] == [&Tagging::Number; 2] {
            self.numbers(place, written, read)?;
        }
        let pairs = written.variants.iter().filter_map(|variant| {
            Some((
                variant,
                &read.variants[read.reader_of(variant.keys.first()?)?],
            ))
        });
        let pairs: Vec<_> = pairs.collect();
        if pairs.is_empty() || written.tagging != read.tagging {
            return Ok(false);
        }
        for (one, other) in pairs.into_iter().filter(|(_, other)| !other.is_other) {
            if !self.records(&format!("{place} in `{}`", one.keys[0]), one, other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A number that can be read may still be read as another variant.
    fn numbers(&self, place: &str, written: &Choice, read: &Choice) -> Result<(), String> {
        let (writer, reader) = self.sides();
        for ours in &written.variants {
            let theirs = read.variants.iter().find(|theirs| theirs.name == ours.name);
            if let Some(theirs) = theirs.filter(|theirs| theirs.keys != ours.keys) {
                let (name, one, other) = (&ours.name, ours.keys.concat(), theirs.keys.concat());
                return Err(format!(
                    "{writer} writes `{name}` in {place} as {one}, and {reader} knows it as {other}"
                ));
            }
        }
        Ok(())
    }

    fn records(&mut self, place: &str, written: &Record, read: &Record) -> Result<bool, String> {
        let (ours, theirs, (writer, reader)) = (written.members(), read.members(), self.sides());
        match (written.layout, read.layout) {
            (Layout::Named, Layout::Named) => {}
            (Layout::Newtype, Layout::Named) | (Layout::Named, Layout::Newtype) => {
                let [written, read] = [written, read].map(|record| Form::Struct(record.clone()));
                return self.fit(place, &written, &read).map(|()| true);
            }
            (one, other) if one == other && ours.len() == theirs.len() => {
                let mut pairs = ours.iter().zip(theirs);
                pairs.try_for_each(|(one, other)| self.fit(place, &one.form, &other.form))?;
                return Ok(true);
            }
            _ => return Ok(false),
        }
        let is_open = ours.iter().any(|member| member.is_flat);
        for wanted in theirs.iter().filter(|member| !member.is_flat) {
            let (key, is_optional) = (
                &wanted.keys[0],
                wanted.absence.is_some() || matches!(wanted.form, Form::Option(_)),
            );
            match ours
                .iter()
                .find(|given| wanted.keys.contains(&given.keys[0]))
            {
                Some(given) if given.absence == Some(Absence::Omitted) && !is_optional => {
                    return Err(format!(
                        "{writer} may leave `{key}` out of {place}, and {reader} needs it"
                    ));
                }
                Some(given) => {
                    let form = match &given.form {
                        Form::Option(inner) if given.absence.is_some() => inner,
                        form => form,
                    };
                    self.fit(
                        &format!(
                            "`{}`",
                            given.keys[0]
                                .strip_prefix('{')
                                .map_or(key.as_str(), |_| &given.name)
                        ),
                        form,
                        &wanted.form,
                    )?
                }
                None if is_optional || is_open => {}
                None => {
                    return Err(format!(
                        "{reader} needs `{key}` in {place}, and {writer} does not write it"
                    ));
                }
            }
        }
        let is_unknown = |key: &&String| {
            !key.starts_with('{') && theirs.iter().all(|wanted| !wanted.keys.contains(key))
        };
        let is_strict = read.is_strict
            || read.fields.iter().any(|field| {
                field.is_flat && matches!(&field.form, Form::Struct(inner) if inner.is_strict)
            });
        match ours
            .iter()
            .map(|given| &given.keys[0])
            .find(is_unknown)
            .filter(|_| is_strict)
        {
            Some(key) => Err(format!(
                "{writer} writes `{key}` in {place}, and {reader} denies unknown fields"
            )),
            None => Ok(true),
        }
    }
}
