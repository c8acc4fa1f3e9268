//! Tests that differ only in their data are the rows of one table. Each row is still a test of its own.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use itertools::Itertools;
use proc_macro2::TokenStream;
use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, STRING};
use syn::parse::ParseStream;

use super::Test;
use super::statements::{compared_as, inlined, spelled, statements};
use crate::case::{Expect, Expr, Form, Kind, print};

/// Written once into each file that has a table.
pub const DEFINITION: &str =
    "/// Makes a test of each row, which runs the body with the row's values.
macro_rules! table {
    (fn $columns:tt $body:block $($(#[$attribute:meta])* $name:ident $row:tt;)*) => {$(
        #[selftest::case] $(#[$attribute])* #[allow(unused_parens)]
        fn $name() { match $row { $columns => $body } }
    )*};
}
";

const LONGEST_LINE: usize = 120;
/// A longer table is split.
const MOST_LINES: usize = 40;

/// A value of a case that may be a column.
struct Cell {
    code: String,
    /// What its column is called, before that is made unique.
    name: String,
}

/// Whether a variable with the value of a literal of this type can stand where the literal does.
fn is_column(ty: &Ty) -> bool {
    let is_item = |ty: &Ty| ty.is_scalar() || *ty == Ty::text();
    let inner = ty.peeled().element().or(ty.inside(&[OPTION]));
    is_item(ty.peeled()) || is_item(ty) || ty.is(STRING) || inner.is_some_and(is_item)
}

fn name_for(ty: &Ty) -> &'static str {
    match ty.peeled() {
        ty if ty.is("str") || ty.is(STRING) => "text",
        ty if ty.is("char") => "letter",
        ty if ty.is("bool") => "flag",
        ty if ty.is_scalar() => "number",
        ty if ty.element().is_some() => "items",
        _ => "option",
    }
}

/// `Direction` for `crate::Direction::North`.
fn type_of_constant(form: &Form) -> Option<&str> {
    let is_path = form
        .rust
        .chars()
        .all(|c| c.is_alphanumeric() || "_:".contains(c));
    let (name, owner) = form.rust.rsplit("::").next_tuple()?;
    (is_path
        && [name, owner]
            .iter()
            .all(|it| it.starts_with(char::is_uppercase)))
    .then_some(owner)
}

/// The parameter that each argument of the form is for. Only those of the test's service are known.
fn parameters<'t>(test: &'t Test, form: &Form, outer: Option<&'t str>) -> Vec<Option<&'t str>> {
    let count = form.args.len();
    match (&form.calls, count.checked_sub(test.parameters.len())) {
        (Some(called), Some(receivers)) if *called == test.case.service => {
            let names = test.parameters.iter().map(|name| Some(&**name));
            std::iter::repeat_n(None, receivers).chain(names).collect()
        }
        (None, _) if count == 1 => vec![outer],
        _ => vec![None; count],
    }
}

/// Hands each literal input to `column`, and puts the variable that it names in its place.
fn inputs(
    test: &Test,
    expr: &mut Expr,
    parameter: Option<&str>,
    column: &mut dyn FnMut(Cell) -> Option<String>,
) {
    let is_open = |form: &Form| {
        matches!(form.kind(), Kind::Method(_) | Kind::Field(_))
            || !form.rust.contains(['|', '&', ';', '!'])
    };
    match expr {
        Expr::Form(form) if type_of_constant(form).is_some() => {
            let name = type_of_constant(form).unwrap_or_default().to_snake_case();
            if let Some(name) = column(Cell {
                code: form.rust.clone(),
                name: identifier(&name).to_string(),
            }) {
                *expr = Expr::form(name, []);
            }
        }
        Expr::Form(form) if is_open(form) || form.rust.starts_with("vec![$0,") => {
            for (name, arg) in parameters(test, form, parameter)
                .into_iter()
                .zip(&mut form.args)
            {
                inputs(test, arg, name, column);
            }
        }
        // A borrowed literal lasts for ever, and a variable does not.
        Expr::Form(form) if form.rust.starts_with('&') => {
            let calls = form
                .args
                .iter_mut()
                .filter(|arg| matches!(arg, Expr::Form(form) if type_of_constant(form).is_none()));
            calls.for_each(|arg| inputs(test, arg, parameter, column));
        }
        Expr::Data { value, ty, typed } if is_column(ty) => {
            let (spelled_as, end) = match ty.is(STRING) {
                true => (&Ty::text(), ".to_string()"),
                false => (&*ty, ""),
            };
            let cell = Cell {
                code: print::data(spelled_as, value, *typed),
                name: parameter.unwrap_or(name_for(ty)).to_owned(),
            };
            if let Some(name) = column(cell) {
                *expr = Expr::form(name + end, []);
            }
        }
        _ => {}
    }
}

/// The statements of a case, with a variable for each input and expected value that `column` names one for.
fn template(test: &Test, column: &mut dyn FnMut(Cell) -> Option<String>) -> Vec<String> {
    let mut case = inlined(&test.case);
    case.steps
        .iter_mut()
        .for_each(|step| inputs(test, &mut step.expr, None, column));
    let used = Vec::from_iter(case.vars().map(|(id, _)| id));
    for step in &mut case.steps {
        let member = step.expr.forms().next_back().and_then(Form::member);
        let member =
            member.filter(|name| name.starts_with(char::is_lowercase) && !name.contains('#'));
        let name = member.map_or("expected".to_owned(), |member| format!("expected_{member}"));
        match &mut step.expect {
            // An empty list has no type of its own.
            Some(Expect::Equals {
                value: Value::Seq(items),
                ..
            }) if items.is_empty() => {}
            Some(Expect::Equals { value, literal }) => {
                let code = match literal {
                    Some(literal) => print::expression(literal, &mut |_, _| String::new()),
                    None => spelled(&compared_as(&step.expr, &step.ty, value), value),
                };
                if let Some(name) = column(Cell { code, name }) {
                    (*value, *literal) = (Value::Opaque, Some(Expr::form(name, [])));
                }
            }
            Some(Expect::Near { value, tolerance })
                if !step.ty.is_ref() && !used.contains(&step.id) =>
            {
                if let Some(name) = column(Cell {
                    code: format!("{value:?}{}", suffix(&step.ty)),
                    name,
                }) {
                    let test = format!("($0 - {name}).abs() <= {tolerance:?}");
                    (step.expr, step.ty) = (step.expr.clone().wrapped(&test), Ty::plain("bool"));
                    step.expect = Some(Expect::Equals {
                        value: Value::Bool(true),
                        literal: None,
                    });
                }
            }
            _ => {}
        }
    }
    statements(&case)
}

/// `abs` needs to know the type of a difference.
fn suffix(ty: &Ty) -> &'static str {
    if ty.is("f32") { "_f32" } else { "_f64" }
}

pub struct Table<'t> {
    columns: Vec<String>,
    body: Vec<String>,
    pub rows: Vec<(&'t Test, Vec<String>)>,
}

/// The tables that some of the tests make.
pub fn tables<'t>(tests: impl Iterator<Item = &'t Test>) -> Vec<Table<'t>> {
    let mut groups: BTreeMap<_, Vec<(&Test, Vec<Cell>)>> = BTreeMap::new();
    let is_plain = |test: &&Test| {
        let case = &test.case;
        (test.fault.is_none() && test.rejected.is_none() && test.filing.title.is_none())
            && !(case.on_tokio || case.is_integration())
            && case
                .steps
                .iter()
                .all(|step| !step.is_rejected && !step.expr.awaits())
    };
    for test in tests.filter(is_plain) {
        let mut cells = Vec::new();
        let body = template(test, &mut |cell| {
            cells.push(cell);
            Some("_".to_owned())
        });
        let width: usize = cells.iter().map(|cell| cell.code.chars().count() + 2).sum();
        if test.name.len() + width < LONGEST_LINE {
            groups
                .entry((&test.case.service, body))
                .or_default()
                .push((test, cells));
        }
    }
    groups
        .into_values()
        .filter_map(Table::of)
        .flat_map(Table::split)
        .collect()
}

impl<'t> Table<'t> {
    fn of(mut rows: Vec<(&'t Test, Vec<Cell>)>) -> Option<Table<'t>> {
        // So that 2 comes before 10.
        rows.sort_by_cached_key(|(_, cells)| {
            let number = |cell: &Cell| cell.code.replace('_', "").parse::<f64>().ok();
            Vec::from_iter(
                cells
                    .iter()
                    .map(|cell| number(cell).map(|number| (number * 1e6) as i128)),
            )
        });
        let (first, cells) = rows.first()?;
        let varies = |at: &usize| !rows.iter().map(|(_, cells)| &cells[*at].code).all_equal();
        let varying = Vec::from_iter((0..cells.len()).filter(varies));
        let results = varying
            .iter()
            .filter(|at| cells[**at].name.starts_with("expected"))
            .count();
        let base = |at: usize| match &*cells[at].name {
            name if results == 1 && name.starts_with("expected") => "expected",
            name => name,
        };
        let variables = super::variable_names(&inlined(&first.case));
        let functions = Vec::from_iter(first.case.forms().filter_map(|form| form.path().pop()));
        let mut columns: Vec<String> = Vec::new();
        for &at in &varying {
            let is_shared = varying
                .iter()
                .filter(|other| base(**other) == base(at))
                .count()
                > 1;
            let is_taken = |name: &str| {
                let mut taken = itertools::chain!(&columns, variables.values(), &functions);
                taken.any(|taken| taken == name)
            };
            let numbered = (1..).map(|number| format!("{}{number}", base(at)));
            let mut names = (!is_shared)
                .then(|| base(at).to_owned())
                .into_iter()
                .chain(numbered);
            columns.push(names.find(|name| !is_taken(name))?);
        }
        let mut positions = 0..;
        let body = template(first, &mut |_| {
            let column = varying.binary_search(&positions.next()?).ok()?;
            Some(columns[column].clone())
        });
        let is_short = |line: &String| super::shortened(line).len() < LONGEST_LINE;
        (!columns.is_empty() && body.iter().all(is_short)).then_some(())?;
        let values = |cells: &[Cell]| varying.iter().map(|at| cells[*at].code.clone()).collect();
        Some(Table {
            rows: rows
                .iter()
                .map(|(test, cells)| (*test, values(cells)))
                .collect(),
            columns,
            body,
        })
    }

    /// Tables of about one length, none of them too long. A row takes two lines.
    fn split(self) -> Vec<Table<'t>> {
        let room = (MOST_LINES.saturating_sub(self.body.len() + 4) / 2).max(2);
        let length = self.rows.len().div_ceil(self.rows.len().div_ceil(room));
        let part = |rows: &[_]| Table {
            columns: self.columns.clone(),
            body: self.body.clone(),
            rows: rows.to_vec(),
        };
        self.rows.chunks(length).map(part).collect()
    }

    /// `header` gives the comment and the attributes of a row. rustfmt leaves a table as it is.
    pub fn source(&self, header: impl Fn(&Test, &str) -> Vec<String>) -> String {
        let mut lines = vec![format!("fn({}) {{", self.columns.join(", "))];
        lines.extend(self.body.iter().map(|line| format!("    {line}")));
        lines.push("}".to_owned());
        for (test, values) in &self.rows {
            let values = values.join(", ");
            lines.extend(header(test, &(self.body.concat() + &values)));
            lines.push(format!("{}({values});", test.name));
        }
        format!("table! {{\n    {}\n}}\n", lines.join("\n    "))
    }
}

/// A table as a file has it.
pub struct Written {
    /// The columns and the body.
    pub template: TokenStream,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub attributes: Vec<syn::Attribute>,
    pub name: syn::Ident,
    pub values: proc_macro2::Group,
}

/// `None` if the call is of another macro.
pub fn read(call: &syn::Macro) -> Option<Written> {
    let parts = |input: ParseStream| {
        input.parse::<syn::Token![fn]>()?;
        let template: [proc_macro2::TokenTree; 2] = [input.parse()?, input.parse()?];
        let mut rows = Vec::new();
        while !input.is_empty() {
            rows.push(Row {
                attributes: input.call(syn::Attribute::parse_outer)?,
                name: input.parse()?,
                values: input.parse()?,
            });
            input.parse::<syn::Token![;]>()?;
        }
        let template = template.into_iter().collect();
        Ok(Written { template, rows })
    };
    call.path
        .is_ident("table")
        .then(|| call.parse_body_with(parts).ok())?
}

/// The names of the functions and the rows in a generated file, also in one that a merge has broken.
pub fn test_names(source: &str) -> impl Iterator<Item = &str> {
    let starts = source
        .lines()
        .map(|line| line.trim_start().trim_start_matches("async "));
    starts.filter_map(|line| Some(line.trim_start_matches("fn ").split_once('(')?.0))
}
