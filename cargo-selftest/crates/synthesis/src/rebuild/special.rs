//! Services that nobody calls by name: formatting, hashing, serde, and futures that wait.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::STRING;
use selftest_cases::case::{Access, Expr, Form, Part, VarId};
use selftest_cases::emit::call;
use selftest_cases::emit::everyday::{json, serialized};
use selftest_cases::emit::literal::field;
use selftest_cases::subject::Reject;
use selftest_source::index::template::FORMATS;

use super::draft::{Draft, lent};
use super::link::{Played, objects_in};
use super::waiting;

type Written = Result<(Expr, Ty), Reject>;

impl Draft<'_> {
    pub(super) fn special_call(&mut self, played: &Played) -> Option<Written> {
        let function = self.function(played);
        let bound = function
            .trait_ref
            .as_ref()
            .filter(|bound| !bound.path.starts_with("crate::"))?;
        let written = match (bound.name(), function.name.as_str()) {
            (name, "fmt") => {
                self.formatting(played, FORMATS.iter().find(|(known, _)| *known == name)?.1)
            }
            ("Hash", "hash") => self.hashing(played),
            ("Serialize", "serialize") | ("Deserialize", "deserialize") => {
                self.through_json(played)
            }
            _ => return None,
        };
        Some(written.map(|(expr, ty)| (super::as_call_of(expr, Some(function)), ty)))
    }

    fn formatting(&mut self, played: &Played, kind: &str) -> Written {
        let value = self.argument(played, 0)?.unborrowed();
        let rust = match played.args.get(1).map(format_spec).unwrap_or_default() + kind {
            spec if spec.is_empty() => "$0.to_string()".to_owned(),
            spec => format!("format!(\"{{:{spec}}}\", $0)"),
        };
        Ok((value.wrapped(&rust), Ty::plain(STRING)))
    }

    /// A hash may change with any release of Rust. Whether two hashes are equal does not.
    fn hashing(&mut self, played: &Played) -> Written {
        let one = self.argument(played, 0)?;
        self.inventions += 1;
        let other = (self.recipe.variant > 0)
            .then(|| self.build(&played.instance.params[0], &Value::Opaque, true))
            .flatten();
        // The search can give a variable another value, and fill it.
        let ty = played.instance.params[0].peeled();
        let [one, other] =
            [one.clone(), other.unwrap_or(one)].map(|object| match object.referent() {
                Some(made @ Expr::Form(_))
                    if made.vars().next().is_none()
                        && self.subject.index.type_def(ty).is_some() =>
                {
                    lent(self.push(Part::Setup, made.clone(), ty.clone()), false)
                }
                _ => object,
            });
        let state = self.push(
            Part::Setup,
            Expr::form("std::hash::RandomState::new()", []),
            Ty::plain("std::hash::RandomState"),
        );
        self.name(state, "hasher");
        let args = vec![Expr::Var(state, Access::Read), one, other];
        let form = Form {
            rust: "$0.hash_one($1) == $0.hash_one($2)".to_owned(),
            uses: Some("std::hash::BuildHasher".to_owned()),
            args,
            calls: None,
        };
        Ok((Expr::Form(form), Ty::plain("bool")))
    }

    fn through_json(&mut self, played: &Played) -> Written {
        if !self.subject.dependencies.contains("serde_json") {
            return Err(Reject::new(
                "a test needs a data format to call it through",
                "run `cargo add --dev serde_json`",
            ));
        }
        if self.function(played).has_receiver() {
            return Ok((
                self.argument(played, 0)?
                    .wrapped("serde_json::to_string($0)"),
                Ty::unknown(),
            ));
        }
        let made = objects_in(&played.result)
            .first()
            .map(|&object| Value::Object(Box::new(object.clone())));
        let text = made
            .as_ref()
            .and_then(serialized)
            .and_then(json)
            .zip(played.instance.self_ty.as_ref());
        let (text, ty) = text.ok_or_else(|| {
            Reject::new(
                "what it read could not be written back as JSON",
                "implement `Serialize` for the type",
            )
        })?;
        let result = Ty::named(
            selftest_base::ty::shape::RESULT,
            [ty.clone(), Ty::plain("serde_json::Error")],
        );
        Ok((
            Expr::text(&text).wrapped(&format!("serde_json::from_str::<{ty}>($0)")),
            result,
        ))
    }

    /// Makes the call's future and polls it once, so that it is waiting while other calls go on.
    pub(super) fn start_future(&mut self, played: &Played) -> Result<VarId, Reject> {
        let args = self.arguments(played)?;
        let call = call::unawaited(self.subject, &played.instance, args);
        let (expr, ty) = waiting::start(call, &played.instance.result);
        let future = self.push(Part::Setup, expr, ty);
        self.name(future, waiting::NAME);
        let (expr, ty) = waiting::is_pending(future);
        self.push(Part::Setup, expr, ty);
        Ok(future)
    }
}

/// What goes after the colon in `{:*^+#012.3}`.
fn format_spec(formatter: &Value) -> String {
    let part = |name: &str| match field(formatter, name) {
        Some(Value::Str(text)) if ["<", "^", ">", "+", "-"].contains(&text.as_str()) => {
            text.clone()
        }
        Some(Value::Bool(true)) => if name == "zero" { "0" } else { "#" }.to_owned(),
        Some(optional @ Value::Record { .. }) => match field(optional, "0") {
            Some(Value::Int(number)) => {
                format!("{}{number}", if name == "precision" { "." } else { "" })
            }
            _ => String::new(),
        },
        _ => String::new(),
    };
    let fill = match field(formatter, "fill") {
        _ if part("align").is_empty() => String::new(),
        Some(Value::Char(' ')) | None => String::new(),
        // A `$` would read as a hole.
        Some(Value::Char(fill)) => fill.escape_default().to_string().replace('$', "\\x24"),
        Some(_) => String::new(),
    };
    fill + &["align", "sign", "alternate", "zero", "width", "precision"]
        .map(part)
        .concat()
}
