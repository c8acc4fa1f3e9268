//! A C program that runs operations on a C implementation, and what it prints.
//!
//! The compiler infers every type from the implementation's own header, so a call that does not
//! fit it is an error and never undefined behaviour.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use regex::Regex;
use selftest::value::Value;
use selftest_base::ty::shape::{OPTION, STRING};
use selftest_base::ty::{Ty, last_segment};
use selftest_source::index::Function;

use crate::case::{Case, Expect, Expr, Part, Step, VarId, print};
use crate::check::reading::{Reading, Stop};
use crate::emit::literal::conform;
use crate::subject::Subject;
use crate::suite::name_key;
use crate::suite::rename::is_called;
use crate::suite::spec::Implementation;

const PRELUDE: &str = include_str!("harness.h");
/// Starts each line of the harness's own, among whatever the implementation prints.
const MARK: &str = "selftest-result ";
const CONSTRUCTORS: [&str; 3] = ["new", "create", "make"];

pub struct Harness<'a> {
    subject: &'a Subject,
    implementation: &'a Implementation,
    /// The functions that its headers name, by [`name_key`].
    declared: BTreeMap<String, String>,
}

impl<'a> Harness<'a> {
    pub fn new(
        subject: &'a Subject,
        implementation: &'a Implementation,
        headers: &str,
    ) -> Harness<'a> {
        let call = Regex::new(r"(?s)/\*.*?\*/|//[^\n]*|\b([A-Za-z_][A-Za-z0-9_]*)\s*\(")
            .expect("the pattern is valid");
        let names = call
            .captures_iter(headers)
            .filter_map(|found| Some(found.get(1)?.as_str().to_owned()));
        Harness {
            subject,
            implementation,
            declared: names.map(|name| (name_key(&name), name)).collect(),
        }
    }

    fn name_of(&self, function: &Function) -> Result<&str, String> {
        let mut stated = self.implementation.functions.iter();
        if let Some((_, name)) = stated.find(|(call, _)| {
            is_called(&function.id, call) || name_key(call) == name_key(&function.id)
        }) {
            let found = self.declared.values().find(|declared| *declared == name);
            return found
                .map(String::as_str)
                .ok_or_else(|| format!("its headers do not declare `{name}`"));
        }
        let owner = function.owner_pointee().map(last_segment);
        let interfaces = self
            .implementation
            .interfaces
            .iter()
            .filter(|_| owner.is_some());
        let owners = owner
            .into_iter()
            .chain(function.trait_name())
            .chain(interfaces.map(String::as_str));
        let verbs = if function.name == "new" {
            CONSTRUCTORS.to_vec()
        } else {
            vec![&*function.name]
        };
        // An interface stands for one type only, and a helper's constructor must not be taken for its.
        let owners = Vec::from_iter(owners.filter(|name| {
            function.has_receiver() || Some(*name) == owner || !self.is_declared_type(owner)
        }));
        let mut names = itertools::iproduct!(owners.iter().chain(&[""]), &verbs)
            .map(|(owner, verb)| name_key(&format!("{owner}{verb}")));
        names.find_map(|name| self.declared.get(&name)).map(String::as_str).ok_or_else(|| {
            let usual = heck::ToSnakeCase::to_snake_case(&*format!("{} {}", owner.unwrap_or_default(), function.name));
            format!("its headers declare no `{usual}` for `{}`; a `Function` element can name another", function.id)
        })
    }

    /// Whether the headers have functions of this type under its own name.
    fn is_declared_type(&self, owner: Option<&str>) -> bool {
        let mut names = self.declared.keys();
        owner.is_some_and(|owner| names.any(|name| name.starts_with(&name_key(owner))))
    }

    fn expression(&self, expr: &Expr) -> Result<String, String> {
        match expr {
            Expr::Var(id, _) => Ok(format!("selftest_r{id}")),
            Expr::Data { value, ty, .. } => literal(ty, value)
                .ok_or_else(|| format!("C has no form for an argument of type `{ty}`")),
            Expr::Form(form) => match (
                form.calls.as_ref().and_then(|id| self.subject.function(id)),
                &form.args[..],
            ) {
                (Some(function), args) if args.len() == function.params.len() => {
                    let args: Vec<String> =
                        args.iter().map(|arg| self.expression(arg)).try_collect()?;
                    Ok(format!("{}({})", self.name_of(function)?, args.join(", ")))
                }
                // An object is a handle, however Rust lends it.
                (None, [only])
                    if ["&$0", "&mut $0", "*$0", "$0.unwrap()"].contains(&&*form.rust)
                        && !matches!(only, Expr::Var(..) if form.applies(&["unwrap"])) =>
                {
                    self.expression(only)
                }
                _ => Err(format!("C has no form for `{}`", form.rust)),
            },
        }
    }

    fn statement(&self, case: &Case, step: &Step) -> Result<String, String> {
        let (call, id) = (self.expression(&step.expr)?, step.id);
        Ok(match kind(&step.ty) {
            _ if matches!(step.expect, Some(Expect::Panics(_))) => {
                return Err("C does not panic".to_owned());
            }
            Some(kind) if step.is_checked() => format!(
                "__auto_type selftest_r{id} = {call}; SELFTEST_{kind}({id}, selftest_r{id});"
            ),
            None if step.is_checked() => {
                return Err(format!("C has no form for a result of type `{}`", step.ty));
            }
            _ if case.is_used(id) => {
                format!("__auto_type selftest_r{id} = {call}; selftest_done({id});")
            }
            _ => format!("{call}; selftest_done({id});"),
        })
    }

    /// The case as far as C can run it, and its statements. An observer that it cannot is left out.
    pub fn translate(&self, case: &Case) -> Result<(Case, String), String> {
        let kept = case.without_steps(|step| {
            step.part == Part::Observer && self.statement(case, step).is_err()
        });
        let statements = kept.steps.iter().map(|step| self.statement(&kept, step));
        let statements: Vec<String> = statements.try_collect()?;
        match kept.steps.iter().any(Step::is_checked) {
            true => Ok((kept, statements.join("\n    "))),
            false => Err("C can show none of the results that it checks".to_owned()),
        }
    }
}

/// The program runs the body whose number is its last argument. The headers come by `-include`.
pub fn program(bodies: &[&str]) -> String {
    let function = |(number, body): (usize, &&str)| {
        format!("static void selftest_operation_{number}(void) {{\n    {body}\n}}\n\n")
    };
    let table = (0..bodies.len())
        .map(|number| format!("selftest_operation_{number}"))
        .join(", ");
    let functions: String = bodies.iter().enumerate().map(function).collect();
    format!(
        "{PRELUDE}\n{functions}int main(int count, char **arguments) {{\n    static void (*const operations[])(void) = {{{table}}};\n    operations[atoi(arguments[count - 1])]();\n    return 0;\n}}\n"
    )
}

/// The bodies in which, by the compiler's `warnings` on `file`, a constant does not fit its parameter.
pub fn narrowed(program: &str, file: &str, warnings: &str) -> BTreeSet<usize> {
    let body = |warning: &str| {
        let line = warning.strip_prefix(file)?.split(':').nth(1)?;
        let starts = program
            .lines()
            .take(line.parse().ok()?)
            .filter(|line| line.starts_with("static void selftest_operation_"));
        starts.count().checked_sub(1)
    };
    let warnings = warnings
        .lines()
        .filter(|line| line.contains("changes value") || line.contains("changes signedness"));
    warnings.filter_map(body).collect()
}

/// The macro of the prelude that prints it.
fn kind(ty: &Ty) -> Option<&'static str> {
    let ty = ty.peeled();
    let text = ty.inside(&[OPTION]).unwrap_or(ty).peeled();
    match () {
        () if ty.is("bool") => Some("BOOL"),
        () if ty.is_integer() || ty.is("char") => Some("INTEGER"),
        () if ty.is_float() => Some("FLOAT"),
        () if text.is("str") || text.is(STRING) => Some("TEXT"),
        () => None,
    }
}

fn c_type(ty: &Ty) -> Option<String> {
    Some(match ty.path()? {
        "f32" => "float".to_owned(),
        "f64" => "double".to_owned(),
        "bool" => "_Bool".to_owned(),
        "usize" => "size_t".to_owned(),
        "isize" => "ptrdiff_t".to_owned(),
        name if ty.is_integer() && !name.ends_with("128") => format!(
            "{}int{}_t",
            if name.starts_with('u') { "u" } else { "" },
            &name[1..]
        ),
        _ => return None,
    })
}

/// A list becomes two arguments: its address and its length.
fn literal(ty: &Ty, value: &Value) -> Option<String> {
    let ty = ty.peeled();
    Some(match value {
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::Int(number) if *number < 0 => {
            format!("({}LL - 1)", i64::try_from(*number).ok()? + 1)
        }
        Value::Int(number) if i64::try_from(*number).is_ok() => number.to_string(),
        Value::Int(number) => format!("{}ULL", u64::try_from(*number).ok()?),
        Value::Char(character) => u32::from(*character).to_string(),
        Value::Float(bits) => format!("selftest_float({bits:#x}ULL)"),
        // C would end the text at a NUL. Octal escapes leave nothing that it could read as code.
        Value::Str(text) if !text.contains('\0') => {
            let byte = |byte: u8| {
                if byte.is_ascii_alphanumeric() || b" .,-+:_".contains(&byte) {
                    char::from(byte).to_string()
                } else {
                    format!("\\{byte:03o}")
                }
            };
            format!("\"{}\"", text.bytes().map(byte).collect::<String>())
        }
        list => {
            let (element, items) = (ty.element()?, print::items(list)?);
            let (name, count) = (c_type(element)?, items.len());
            let items = items.iter().map(|item| literal(element, item));
            let items = items.collect::<Option<Vec<_>>>()?.join(", ");
            // C has no empty array.
            let items = if count == 0 { "0" } else { &items };
            format!("({name}[]){{{items}}}, {count}")
        }
    })
}

/// `ending` completes "it …", for a program that did not get through the case.
pub fn reading(case: &Case, printed: &str, ending: &str) -> Reading {
    let lines = printed
        .lines()
        .filter_map(|line| line.strip_prefix(MARK)?.split_once(' '));
    let printed: BTreeMap<VarId, &str> = lines
        .filter_map(|(id, text)| Some((id.parse().ok()?, text)))
        .collect();
    let value = |step: &Step| Some((step.id, value(step.ty.peeled(), printed.get(&step.id)?)));
    let stop = case
        .steps
        .iter()
        .find(|step| !printed.contains_key(&step.id));
    Reading {
        values: case.steps.iter().filter_map(value).collect(),
        stop: stop.map(|step| Stop {
            step: step.id,
            phrase: ending.to_owned(),
            panic: None,
        }),
    }
}

fn value(ty: &Ty, printed: &str) -> Option<Value> {
    let (kind, text) = printed.split_once(' ').unwrap_or((printed, ""));
    let value = match kind {
        "bool" => Value::Bool(text == "1"),
        "integer" if ty.is("char") => (text.parse().ok().and_then(char::from_u32))
            .map_or(Value::Int(text.parse().ok()?), Value::Char),
        "integer" => Value::Int(text.parse().ok()?),
        "float" => Value::Float(text.parse().ok()?),
        "null" if ty.is(OPTION) => return Some(Value::variant("None", [])),
        "null" => return Some(Value::Text("NULL".to_owned())),
        "text" => {
            let bytes = text.split_whitespace().map(str::parse::<u8>);
            let text = String::from_utf8(bytes.try_collect().ok()?)
                .map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Str);
            if ty.is(OPTION) {
                Value::variant("Some", [text])
            } else {
                text
            }
        }
        _ => return None,
    };
    Some(conform(ty, &value).unwrap_or(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_stays_text_and_a_list_brings_its_length() {
        let of = |ty, value| literal(&Ty::parse(ty), &Value::from_debug(value));
        assert_eq!(
            of("&str", r#""\"); x(??/é1""#).unwrap(),
            r#""\042\051\073 x\050\077\077\057\303\2511""#
        );
        assert_eq!(of("&[u8]", "[1, 2]").unwrap(), "(uint8_t[]){1, 2}, 2");
        assert_eq!(
            of("i64", "-9223372036854775808").unwrap(),
            "(-9223372036854775807LL - 1)"
        );
        assert_eq!(of("&str", r#""a\0b""#), None);
    }

    #[test]
    fn a_null_pointer_is_none_only_where_rust_has_an_option() {
        let of = |ty, printed| value(&Ty::parse(ty), printed).unwrap().to_string();
        assert_eq!(of("std::option::Option<&str>", "null"), "None");
        assert_eq!(
            of("std::option::Option<&str>", "text 104 105"),
            r#"Some("hi")"#
        );
        assert_eq!(of("std::string::String", "null"), "NULL");
        assert_eq!(
            of("f32", &format!("float {}", f64::from(0.1_f32).to_bits())),
            "0.1"
        );
    }
}
