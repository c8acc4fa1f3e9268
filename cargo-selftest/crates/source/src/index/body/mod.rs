//! The one model of a function's body. The interpreter runs it, and `flow` and `effects` analyse it.
//!
//! `ir` and `program` are the model, and the other modules lower syntax into it.

mod expressions;
mod ir;
mod macros;
mod names;
mod paths;
mod patterns;
mod program;
mod statements;
mod template;
mod unexpanded;
mod uses;

use std::collections::BTreeMap;
use std::sync::Arc;

use selftest_base::ty::Ty;
use syn::spanned::Spanned;

pub use expressions::{NUMBER, member_name};
pub use ir::*;
pub use program::{Program, constant_key};

use super::TypeDef;
use super::cfg::{Cfg, Presence};
use super::lower::{Context, Resolver};
use super::macro_bodies::Definitions;
use super::parse::{FnSyntax, Imported, imports_of};
use super::tree::Entry;

/// Lowers the code of one tree.
pub struct Lowerer<'a> {
    resolver: &'a Resolver<'a>,
    types: &'a BTreeMap<String, TypeDef>,
    /// What the `use` lines of each module bring in.
    imports: BTreeMap<&'a [String], Vec<Imported>>,
    last_site: Site,
    pub program: Program,
}

/// What a name stands for inside a body.
#[derive(Clone)]
enum Name {
    Local(Slot),
    Item(Arc<Item>),
    Import(Vec<String>),
}

/// The state while one item is lowered.
struct Lowering<'l, 'a> {
    shared: &'l mut Lowerer<'a>,
    entry: &'a Entry,
    context: Context<'a>,
    cfg: &'a Cfg,
    /// The crate's macros and the body's own.
    macros: Definitions,
    /// Innermost last. A glob has the name `*`.
    names: Vec<(String, Name)>,
    /// Each label in scope, with its name and whether it is a loop's.
    labels: Vec<(Option<String>, Label, bool)>,
    nested: BTreeMap<Site, Arc<Code>>,
    gap: Option<(u32, String)>,
    slots: usize,
    line: u32,
}

impl<'a> Lowerer<'a> {
    pub fn new(resolver: &'a Resolver<'a>, types: &'a BTreeMap<String, TypeDef>) -> Lowerer<'a> {
        let tree = resolver.names.tree;
        let mut imports: BTreeMap<&[String], Vec<_>> = BTreeMap::new();
        for entry in tree.built_entries() {
            if let syn::Item::Use(item) = &entry.item {
                imports
                    .entry(&entry.module)
                    .or_default()
                    .extend(imports_of(item));
            }
        }
        Lowerer {
            resolver,
            types,
            imports,
            last_site: 0,
            program: Program::default(),
        }
    }

    fn within(&mut self, entry: &'a Entry) -> Lowering<'_, 'a> {
        Lowering {
            entry,
            context: self.resolver.context(entry),
            cfg: &self.resolver.names.tree.root(&entry.module).cfg,
            macros: self.resolver.names.tree.macros.clone(),
            names: Vec::new(),
            labels: Vec::new(),
            nested: BTreeMap::new(),
            gap: None,
            slots: 0,
            line: 0,
            shared: self,
        }
    }

    /// Adds the constants, statics and discriminants of the entry to the program.
    pub fn constants(&mut self, entry: &'a Entry) {
        self.within(entry).constants();
    }

    pub fn body(&mut self, entry: &'a Entry, syntax: FnSyntax) -> Body {
        let conditions = syntax
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("cfg"));
        let block = syntax.body;
        let mut lowering = self.within(entry);
        let names = names::names_in(quote::quote!(#(#conditions)* #block), &lowering.macros);
        let is_undecided =
            entry.presence == Presence::Possible || lowering.is_undecided(syntax.attrs);
        Body {
            code: lowering.function(syntax.sig, block, is_undecided),
            nested: lowering.nested,
            names,
            gap: lowering.gap,
        }
    }
}

impl Lowering<'_, '_> {
    fn site(&mut self) -> Site {
        self.shared.last_site += 1;
        self.shared.last_site
    }

    fn node(&mut self, kind: Kind) -> Expr {
        Expr {
            site: self.site(),
            line: self.line,
            kind,
        }
    }

    fn unit(&mut self) -> Box<Expr> {
        self.node(Kind::Tuple(Vec::new())).into()
    }

    fn ty(&self, ty: &syn::Type) -> Written {
        self.context.ty(ty).into()
    }

    /// Wraps what `lower` makes, which the interpreter cannot run.
    fn unmodelled(&mut self, what: &str, lower: impl FnOnce(&mut Self) -> Kind) -> Kind {
        let reason = format!("{what} is not modelled");
        self.gap.get_or_insert((self.line, reason.clone()));
        let inner = self.scoped(lower);
        Kind::Unmodelled(reason, self.node(inner).into())
    }

    /// Stands for something that neither the interpreter nor the analyses know.
    fn unknown(&mut self, what: &str) -> Kind {
        self.unmodelled(what, |_| Kind::Opaque(Vec::new(), Ty::unknown()))
    }

    /// Wraps what `lower` makes, which no case runs, and which therefore leaves no gap.
    fn elsewhere(&mut self, lower: impl FnOnce(&mut Self) -> Kind) -> Kind {
        let gap = self.gap.clone();
        let inner = self.scoped(lower);
        self.gap = gap;
        Kind::Optional(When::Elsewhere, self.node(inner).into())
    }

    /// Whether only the build script can tell if what has these attributes is compiled.
    fn is_undecided(&self, attributes: &[syn::Attribute]) -> bool {
        self.cfg.own_presence(attributes) == Presence::Possible
    }

    /// The expression, after a note that other code may be compiled in its place.
    fn in_doubt(&mut self, expr: Expr, is_undecided: bool) -> Expr {
        if !is_undecided {
            return expr;
        }
        let note = self.node(Kind::Undecided);
        self.node(Kind::Block(None, vec![note, expr]))
    }

    /// Forgets the names and labels that `work` declares.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (names, labels) = (self.names.len(), self.labels.len());
        let result = work(self);
        self.names.truncate(names);
        self.labels.truncate(labels);
        result
    }
}

fn line_of(syntax: &impl Spanned) -> u32 {
    syntax.span().start().line as u32
}

/// The type of what has none written.
fn unwritten() -> Written {
    Ty::unknown().into()
}
