//! Walks the bodies of a file, and puts each piece that can be got wrong behind a switch.

use std::collections::HashMap;
use std::ops::Range;

use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Lit, Pat, Stmt, Token, UnOp};

use super::constants::{self, Constants};
use super::literals::{self, Nudge};
use super::scan::{Scan, range_of};
use super::{
    ANY_ORDER, Change, Kind, Mutant, Schemata, Site, SwitchId, calls, operators, patterns, quoted,
    results,
};
use crate::index::parse::last_name;
use crate::index::{Index, listed};

struct Finder<'f> {
    index: &'f Index,
    scan: &'f Scan<'f>,
    constants: &'f mut Constants,
    schemata: &'f mut Schemata,
    sites: Vec<Site>,
    /// The switch of each range, since one expression may be got wrong in several ways.
    switches: HashMap<Range<usize>, SwitchId>,
    /// The position in the index of the function that is walked.
    function: usize,
    /// The pairs that an `if` around this place has found to differ.
    unequal: Vec<[&'f str; 2]>,
}

pub fn sites(
    index: &Index,
    scan: &Scan,
    constants: &mut Constants,
    schemata: &mut Schemata,
) -> Vec<Site> {
    let mut finder = Finder {
        index,
        scan,
        constants,
        schemata,
        sites: Vec::new(),
        switches: HashMap::new(),
        function: 0,
        unequal: Vec::new(),
    };
    for body in &scan.bodies {
        finder.function = body.function;
        let function = &index.functions[body.function];
        let changes = results::changes(scan, index, function, body);
        let start = body.range.start + 1;
        finder.add(start..start, Kind::Statement, changes);
        if let Some((last, change)) = results::of_iterator(scan, index, function, body) {
            finder.change(last, [change]);
        }
        finder.visit_block(&body.block);
    }
    finder.sites
}

impl Finder<'_> {
    fn add_site(&mut self, range: Range<usize>, switch: SwitchId, kind: Kind) {
        self.sites.push(Site {
            range,
            switch,
            kind,
            is_withdrawn: false,
        });
    }

    fn add(&mut self, range: Range<usize>, kind: Kind, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            let switch = self.switches.get(&range).copied().unwrap_or_else(|| {
                let switch = self.schemata.new_switch();
                self.switches.insert(range.clone(), switch);
                self.add_site(range.clone(), switch, kind.clone());
                switch
            });
            if self
                .schemata
                .behind(switch)
                .all(|(_, it)| it.code != change.code)
            {
                self.schemata.add(Mutant {
                    file: self.scan.path.to_owned(),
                    line: self.scan.line_of(change.at),
                    function: self.function,
                    change: change.words,
                    switch,
                    setting: self.schemata.behind(switch).count() as u32 + 1,
                    shows_on: change.shows_on,
                    sampled_from: None,
                    is_withdrawn: false,
                    code: change.code,
                });
            }
        }
    }

    fn change(&mut self, expr: &impl ToTokens, changes: impl IntoIterator<Item = Change>) {
        self.add(range_of(expr), Kind::Expression, changes);
    }

    /// Nothing but a `const fn` can be called from one, and only the plain switch is that.
    fn is_const(&self) -> bool {
        self.index.functions[self.function].is_const
    }

    /// Whether a statement, an arm or a field is part of this build.
    fn is_built(&self, node: &impl ToTokens) -> bool {
        let leading = |input: ParseStream| {
            let attributes = input.call(Attribute::parse_outer)?;
            input
                .parse::<proc_macro2::TokenStream>()
                .map(|_| attributes)
        };
        !self.scan.code(node).starts_with('#')
            || (leading.parse2(node.to_token_stream())).is_ok_and(|it| self.index.cfg.keeps(&it))
    }

    fn value(&mut self, expr: &Expr, nudge: Nudge) {
        match expr {
            Expr::Path(path) if self.constants.tables.contains_key(&last_name(&path.path)) => {
                self.table(expr, &last_name(&path.path));
            }
            _ if matches!(expr, Expr::Path(_)) || literals::is_literal(expr) => {
                self.change(
                    expr,
                    literals::changes(self.scan, self.constants, expr, nudge),
                );
            }
            _ => self.compound(expr),
        }
    }

    fn table(&mut self, expr: &Expr, name: &str) {
        let is_const = self.is_const();
        let Some(table) = self.constants.tables.get_mut(name).filter(|_| !is_const) else {
            return;
        };
        let switch = *table
            .switch
            .get_or_insert_with(|| self.schemata.new_switch());
        for (position, line, change) in table.entries.drain(..) {
            self.schemata.add(Mutant {
                file: table.file.clone(),
                line,
                function: self.function,
                change,
                switch,
                setting: position as u32 + 1,
                shows_on: ANY_ORDER,
                sampled_from: (table.length > constants::MOST_ENTRIES).then_some(table.length),
                is_withdrawn: false,
                code: String::new(),
            });
        }
        self.add_site(range_of(expr), switch, Kind::Table);
    }

    fn compound(&mut self, expr: &Expr) {
        let (scan, whole) = (self.scan, range_of(expr));
        match expr {
            Expr::Binary(binary) => return self.binary(binary, false),
            Expr::If(choice) => return self.choice(choice),
            Expr::Match(choice) => return self.arms(choice),
            Expr::MethodCall(last) => return self.chain(last),
            Expr::Call(call) => return self.call(call),
            // In a `match` the literal would no longer take the type of the cast.
            Expr::Cast(cast) if literals::is_literal(&cast.expr) => return,
            Expr::Repeat(repeat) => return self.visit_expr(&repeat.expr),
            Expr::Const(_) => return,
            Expr::Loop(syn::ExprLoop { body, .. })
            | Expr::While(syn::ExprWhile { body, .. })
            | Expr::ForLoop(syn::ExprForLoop { body, .. }) => {
                let (start, switch) = (range_of(body).start + 1, self.schemata.new_switch());
                self.add_site(start..start, switch, Kind::Round);
            }
            Expr::Array(array) => {
                let sampled = constants::sample(array.elems.len());
                return sampled.for_each(|at| self.visit_expr(&array.elems[at]));
            }
            Expr::Range(range) => return self.range(range),
            Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => {
                let (operand, operator) = (scan.code(&unary.expr), scan.code(&unary.op));
                let words = format!("the `{operator}` before {} is left out", quoted(operand));
                self.change(expr, [Change::new(operand, words, whole.start)]);
            }
            Expr::Struct(literal) if literal.rest.is_some() => {
                for field in literal.fields.pairs() {
                    let code = scan.edited(whole.clone(), &[(range_of(&field), "")]);
                    let (old, at) = (scan.code(field.value()), range_of(&field).start);
                    self.change(expr, [Change::without(code, old, at)]);
                }
            }
            Expr::Break(_) | Expr::Continue(_) => {
                let pairs = [("break", "continue"), ("continue", "break")];
                let pair = pairs.into_iter().find(|(old, _)| *old == scan.code(expr));
                self.change(expr, pair.map(|pair| Change::of(pair.1, pair, whole.start)));
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn binary(&mut self, binary: &syn::ExprBinary, is_tie_harmless: bool) {
        let (operator, whole) = (self.scan.code(&binary.op), range_of(binary));
        let sides = [&binary.left, &binary.right].map(|side| self.scan.code(side));
        let is_tie_harmless = is_tie_harmless || self.unequal.contains(&sides);
        if !has_let(&binary.left) && !has_let(&binary.right) {
            self.change(
                binary,
                operators::changes(self.scan, binary, is_tie_harmless),
            );
        }
        if operators::is_ordering(operator) && !self.is_const() {
            let operator = range_of(&binary.op);
            self.add_site(
                whole.clone(),
                self.switches[&whole],
                Kind::Comparison { operator },
            );
        }
        let (left, right) = operators::nudges(operator);
        for (side, nudge) in [(&binary.left, left), (&binary.right, right)] {
            // Most numbers that are compared with zero have no sign.
            let is_floor = nudge == Nudge::Down && self.scan.code(side) == "0";
            self.value(side, if is_floor { Nudge::Up } else { nudge });
            if operators::is_ordering(operator) {
                self.change(side, literals::far_off(self.scan, side, nudge));
            }
        }
        if operator == "%" {
            self.change(&binary.right, literals::halved(self.scan, &binary.right));
        }
    }

    /// A comparison is got wrong by its operator, which takes a sharper test than this does.
    fn condition(&mut self, condition: &Expr) {
        let (code, at) = (self.scan.code(condition), range_of(condition).start);
        let always = |value| Change::new(value, format!("{} is always {value}", quoted(code)), at);
        let is_ordering =
            matches!(condition, Expr::Binary(it) if operators::is_ordering(self.scan.code(&it.op)));
        if !has_let(condition) && !is_ordering && !code.contains("cfg!") {
            self.change(condition, ["true", "false"].map(always));
        }
    }

    fn choice(&mut self, choice: &syn::ExprIf) {
        self.condition(&choice.cond);
        match &*choice.cond {
            Expr::Binary(binary) => self.binary(binary, operators::picks_a_side(self.scan, choice)),
            other => self.visit_expr(other),
        }
        let outer = self.unequal.len();
        if let Expr::Binary(test) = &*choice.cond
            && self.scan.code(&test.op) == "!="
        {
            self.unequal
                .push([&test.left, &test.right].map(|side| self.scan.code(side)));
        }
        self.visit_block(&choice.then_branch);
        self.unequal.truncate(outer);
        if let Some((_, otherwise)) = &choice.else_branch {
            self.visit_expr(otherwise);
        }
    }

    fn arms(&mut self, choice: &syn::ExprMatch) {
        self.visit_expr(&choice.expr);
        let arms = Vec::from_iter(choice.arms.iter().filter(|arm| self.is_built(arm)));
        let is_open =
            (arms.last()).is_some_and(|last| patterns::is_catch_all(self.scan, &last.pat));
        for (position, arm) in arms.iter().enumerate() {
            match &arm.pat {
                Pat::Guard(guarded) => {
                    self.condition(&guarded.guard);
                    self.visit_expr(&guarded.guard);
                }
                pattern if is_open && position + 1 < arms.len() => {
                    let (guards, binds) = patterns::guards(self.scan, pattern);
                    self.add(range_of(pattern), Kind::Pattern { binds }, guards);
                }
                _ if !is_open => {
                    let next = arms[(position + 1) % arms.len()];
                    self.change(&arm.body, patterns::swapped(self.scan, arm, next));
                }
                _ => {}
            }
            self.visit_expr(&arm.body);
        }
    }

    fn chain(&mut self, last: &syn::ExprMethodCall) {
        self.change(last, calls::of_chain(self.scan, self.index, last));
        for link in calls::links(last) {
            let name = self.scan.code(&link.method);
            let nudge = match listed("clamp max min", name) {
                true => Nudge::Both,
                false => Nudge::Up,
            };
            for arg in link.args.iter().filter(|_| !calls::has_no_effect(name)) {
                self.value(arg, nudge);
            }
            if !matches!(*link.receiver, Expr::MethodCall(_)) {
                self.visit_expr(&link.receiver);
            }
        }
    }

    fn call(&mut self, call: &syn::ExprCall) {
        if let Expr::Path(function) = &*call.func
            && let Some(last) = function.path.segments.last()
        {
            let name = self.scan.code(&last.ident);
            if calls::has_no_effect(name) {
                return;
            }
            self.change(
                call,
                calls::mistaken(self.scan, range_of(call), &last.ident),
            );
            self.change(
                call,
                calls::swapped(self.scan, range_of(call), (name, &call.args)),
            );
        }
        visit::visit_expr_call(self, call);
    }

    fn range(&mut self, range: &syn::ExprRange) {
        for (end, step) in [(&range.start, "+ 1"), (&range.end, "- 1")] {
            let Some(end) = end else { continue };
            let (old, at) = (self.scan.code(end), range_of(end).start);
            if literals::is_literal(end) {
                self.value(end, if old == "0" { Nudge::Up } else { Nudge::Both });
            } else {
                let new = format!("{old} {step}");
                self.change(
                    end,
                    [Change::of(format!("({old}) {step}"), (old, &new), at)],
                );
                self.visit_expr(end);
            }
        }
    }

    /// Leaves out a statement that is there for its effect.
    fn statement(&mut self, expr: &Expr) {
        let has_effect = match expr {
            Expr::Try(attempt) => !matches!(*attempt.expr, Expr::Path(_)),
            Expr::MethodCall(call) => !calls::has_no_effect(self.scan.code(&call.method)),
            Expr::Call(call) => {
                !matches!(&*call.func, Expr::Path(it) if calls::has_no_effect(&last_name(&it.path)))
            }
            _ => matches!(expr, Expr::Assign(_) | Expr::Binary(_) | Expr::Await(_)),
        };
        if has_effect {
            self.leave_out(expr);
        }
    }

    fn leave_out(&mut self, statement: &impl ToTokens) {
        let range = range_of(statement);
        let change = Change::without("", self.scan.code(statement), range.start);
        self.add(range, Kind::Statement, [change]);
    }

    fn formatting(&mut self, call: &syn::Macro) -> Option<()> {
        let args = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let args = Vec::from_iter(args.ok()?);
        let is_format = |arg: &Expr| matches!(arg, Expr::Lit(it) if matches!(it.lit, Lit::Str(_)));
        let (format, values) = args[args.iter().position(is_format)?..].split_first()?;
        for change in literals::changes(self.scan, self.constants, format, Nudge::Up) {
            let code = self
                .scan
                .edited(range_of(call), &[(range_of(format), &change.code)]);
            self.change(call, [Change { code, ..change }]);
        }
        self.change(
            call,
            calls::swapped(self.scan, range_of(call), ("", values)),
        );
        values.iter().for_each(|value| self.visit_expr(value));
        Some(())
    }

    fn matching(&mut self, call: &syn::Macro) -> Option<()> {
        let parts = |input: ParseStream| {
            let (value, _) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?);
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            input
                .parse::<proc_macro2::TokenStream>()
                .map(|_| (value, pattern))
        };
        let (value, pattern) = call.parse_body_with(parts).ok()?;
        let (whole, value) = (self.scan.code(call), self.scan.code(&value));
        for lost in patterns::values(self.scan, &pattern) {
            let code = format!("{whole} && !matches!({value}, {})", lost.0);
            self.change(call, [patterns::unmatched(code, lost)]);
        }
        Some(())
    }
}

fn has_let(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(binary) => has_let(&binary.left) || has_let(&binary.right),
        _ => matches!(expr, Expr::Let(_)),
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.value(expr, Nudge::Up);
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        if !self.is_built(statement) {
            return;
        }
        match statement {
            Stmt::Expr(expr, Some(_)) => self.statement(expr),
            Stmt::Macro(call) => {
                let line = self.scan.line_of(range_of(call).start);
                let mut assertions = self.index.functions[self.function].assertions.iter();
                // No input can tell whether a function still checks its own work.
                if assertions
                    .any(|it| it.lines.contains(&line) && it.is_on_argument && !it.is_debug)
                {
                    self.leave_out(&call.mac);
                }
            }
            _ => {}
        }
        visit::visit_stmt(self, statement);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        match &*last_name(&call.path) {
            "format" | "write" | "writeln" => _ = self.formatting(call),
            "print" | "println" | "eprint" | "eprintln" if self.schemata.is_command => {
                _ = self.formatting(call)
            }
            "matches" => _ = self.matching(call),
            "try" | "vec" => {
                let items = &call.tokens;
                match syn::parse2(quote::quote!([#items])) {
                    Ok(Expr::Repeat(it)) => {
                        [it.expr, it.len].iter().for_each(|it| self.visit_expr(it))
                    }
                    Ok(Expr::Array(it)) => it.elems.iter().for_each(|it| self.visit_expr(it)),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if field.colon_token.is_some() && self.is_built(field) {
            self.visit_expr(&field.expr);
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        if let syn::Item::Fn(inner) = item {
            self.visit_block(&inner.block);
        }
    }

    // The expressions in these are constants.
    fn visit_attribute(&mut self, _: &Attribute) {}
    fn visit_pat(&mut self, _: &Pat) {}
    fn visit_path(&mut self, _: &syn::Path) {}
    fn visit_type(&mut self, _: &syn::Type) {}
}
