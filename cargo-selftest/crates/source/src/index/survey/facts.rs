//! Gathers types, functions and compile-time code from source text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::visit::{self, Visit};
use syn::{Item, Visibility};

use super::{PackageSource, literals, mirrors};
use crate::index::known::{STANDARD_CRATES, is_primitive, prelude_path};
use crate::index::lower::parameter_names;
use crate::index::mentions::{Mention, Usage, mentions};
use crate::index::parse::{
    FnSyntax, attributes_of, code_of, fields_of, functions_of, generics_of, has_attribute,
    imports_of, is_punct, is_word, last_name, parse_file, segments, trait_name, type_name,
};

#[derive(Default)]
pub struct Facts {
    /// What each type or alias holds. Types of one name share an entry.
    pub types: BTreeMap<String, Vec<Held>>,
    /// Names that stand for another type.
    pub aliases: BTreeSet<String>,
    /// Types that do not derive both `Debug` and `Serialize`, or have an attribute that changes
    /// either.
    pub not_plain: BTreeSet<String>,
    /// The bodies of the functions, by name.
    pub functions: BTreeMap<String, Vec<Body>>,
    /// What the rules of each `macro_rules!` mention.
    pub macros: BTreeMap<String, Vec<Mention>>,
    /// What is mentioned where the compiler evaluates it.
    pub compile_time: Vec<Mention>,
    pub literals: BTreeSet<String>,
}

/// A type that is named in a field.
pub struct Held {
    pub name: String,
    /// The crate that it comes from, unless that is a surveyed one.
    pub foreign: Option<String>,
    /// Crates that are imported whole, and that supply it unless a surveyed one does.
    pub globs: Vec<String>,
}

pub struct Body {
    pub owner: Option<String>,
    pub trait_name: Option<String>,
    /// With the owner's name in place of `Self`.
    pub mentions: Vec<Mention>,
    pub is_const: bool,
    pub is_annotated: bool,
}

/// Reads one file or one doctest.
struct Reader<'a> {
    facts: &'a mut Facts,
    /// From the name that the code uses for a crate that is not surveyed, to its own.
    foreign: &'a BTreeMap<String, String>,
    imports: Imports,
    owner: Option<String>,
    in_component: bool,
}

/// All that a file imports, in whichever scope.
#[derive(Default)]
struct Imports {
    named: BTreeMap<String, Vec<String>>,
    globs: Vec<String>,
}

impl Facts {
    pub fn functions_named<'f>(&'f self, name: &str) -> impl Iterator<Item = &'f Body> + use<'f> {
        self.functions.get(name).into_iter().flatten()
    }

    pub fn read_package(&mut self, package: &PackageSource, surveyed: &BTreeSet<String>) {
        let mut foreign = package.dependencies.clone();
        foreign.retain(|_, name| !surveyed.contains(name));
        for &name in STANDARD_CRATES {
            foreign.insert(name.to_owned(), "std".to_owned());
        }
        let mut examples = literals::code_blocks(package.readme.as_deref().unwrap_or_default());
        for text in &package.files {
            let (Ok(file), Ok(tokens)) = (parse_file(Path::new(""), text), code_of(text).parse())
            else {
                continue;
            };
            let mut docs = String::new();
            literals::collect(tokens, &mut self.literals, &mut docs);
            examples.extend(literals::code_blocks(&docs));
            let items: Vec<_> = file.items.into_iter().map(syn::Stmt::Item).collect();
            self.read(&items, &foreign);
        }
        for tokens in examples
            .iter()
            .filter_map(|code| code.parse::<TokenStream>().ok())
        {
            literals::collect(tokens.clone(), &mut self.literals, &mut String::new());
            match syn::Block::parse_within.parse2(tokens.clone()) {
                Ok(statements) => self.read(&statements, &foreign),
                Err(_) => self.compile_time.extend(after_const_keywords(tokens)),
            }
        }
    }

    fn read(&mut self, statements: &[syn::Stmt], foreign: &BTreeMap<String, String>) {
        let mut imports = Imports::default();
        statements
            .iter()
            .for_each(|statement| imports.visit_stmt(statement));
        let mut reader = Reader {
            facts: self,
            foreign,
            imports,
            owner: None,
            in_component: false,
        };
        statements
            .iter()
            .for_each(|statement| reader.visit_stmt(statement));
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for mut leaf in imports_of(item) {
            leaf.path.retain(|name| !name.is_empty());
            match leaf.name {
                Some(name) => _ = self.named.entry(name).or_insert(leaf.path),
                None => self.globs.extend(leaf.path.first().cloned()),
            }
        }
    }
}

/// In code that does not parse: what is mentioned from each `const` or `static` to the next `;`.
fn after_const_keywords(tokens: TokenStream) -> Vec<Mention> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut found = Vec::new();
    for statement in tokens.split(|token| is_punct(token, ';')) {
        let keyword = (0..statement.len()).find(|&position| {
            let is_type = statement[..position]
                .last()
                .is_some_and(|last| is_punct(last, '\'') || is_punct(last, '*'));
            !is_type
                && (is_word(&statement[position], "const")
                    || is_word(&statement[position], "static"))
        });
        let (before, after) = statement.split_at(keyword.unwrap_or(statement.len()));
        found.extend(mentions(after.iter().cloned().collect()));
        for token in before {
            if let TokenTree::Group(group) = token {
                found.extend(after_const_keywords(group.stream()));
            }
        }
    }
    found
}

impl Reader<'_> {
    fn mentions(&self, code: &impl ToTokens) -> Vec<Mention> {
        let mut found = mentions(code.to_token_stream());
        for mention in found
            .iter_mut()
            .filter(|mention| !matches!(mention.usage, Usage::Method { .. }))
        {
            let head = &mut mention.path[0];
            if head == "Self" {
                *head = self.owner.clone().unwrap_or_default();
            } else if let Some(original) = self.imports.named.get(head).and_then(|path| path.last())
            {
                *head = original.clone();
            }
        }
        found
    }

    fn at_compile_time(&mut self, code: &impl ToTokens) {
        let found = self.mentions(code);
        self.facts.compile_time.extend(found);
    }

    fn held(&self, path: &[String]) -> Option<Held> {
        let path = path.strip_prefix(&[String::new()]).unwrap_or(path);
        let (head, rest) = path.split_first()?;
        let imported = self
            .imports
            .named
            .get(head)
            .filter(|_| rest.is_empty() || !self.foreign.contains_key(head));
        let full = [imported.map_or(&path[..1], Vec::as_slice), rest].concat();
        let name = full.last()?.clone();
        let is_bare = full.len() == 1 && !is_primitive(&name) && prelude_path(&name).is_none();
        let globs = self.imports.globs.iter().filter(|_| is_bare);
        let krate = |head: &String| self.foreign.get(head).cloned();
        Some(Held {
            foreign: krate(&full[0]).filter(|_| full.len() > 1),
            globs: globs.filter_map(krate).collect(),
            name,
        })
    }

    fn define_type(&mut self, item: &Item, name: &syn::Ident) {
        self.facts
            .not_plain
            .extend((!mirrors::derives_plainly(item)).then(|| name.to_string()));
        let mut paths = TypePaths::default();
        match item {
            Item::Type(alias) => paths.visit_type(&alias.ty),
            _ => (fields_of(item).iter()).for_each(|field| paths.visit_type(&field.ty)),
        }
        let params: Vec<String> = generics_of(item)
            .into_iter()
            .flat_map(parameter_names)
            .collect();
        let paths = paths.0.iter().filter(|path| !params.contains(&path[0]));
        let held: Vec<Held> = paths.filter_map(|path| self.held(path)).collect();
        self.facts
            .types
            .entry(name.to_string())
            .or_default()
            .extend(held);
    }

    /// A re-export makes a foreign type look like one of the crate's own.
    fn re_export(&mut self, item: &syn::ItemUse) {
        for leaf in imports_of(item) {
            let (Some(name), Some(held)) = (leaf.name, self.held(&leaf.path)) else {
                continue;
            };
            if name.starts_with(char::is_uppercase) && (held.foreign.is_some() || held.name != name)
            {
                self.facts.aliases.insert(name.clone());
                self.facts.types.entry(name).or_default().push(held);
            }
        }
    }

    fn define_function(&mut self, function: FnSyntax, trait_name: Option<String>) {
        let is_covered = self.in_component && function.vis != Some(&Visibility::Inherited);
        let is_marked = is_covered || has_attribute(function.attrs, "service");
        let is_left = has_attribute(function.attrs, "skip")
            || matches!(function.sig.safety, syn::Safety::Unsafe(_));
        let body = Body {
            owner: self.owner.clone(),
            trait_name,
            mentions: self.mentions(function.body),
            is_const: function.sig.constness.is_some(),
            is_annotated: is_marked && !is_left,
        };
        self.facts
            .functions
            .entry(function.sig.ident.to_string())
            .or_default()
            .push(body);
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (owner, trait_name) = match item {
            Item::Impl(block) => (
                Some(type_name(&block.self_ty).unwrap_or_default()),
                trait_name(block),
            ),
            Item::Trait(_) => (Some(String::new()), None),
            _ => (None, None),
        };
        let outer = (std::mem::replace(&mut self.owner, owner), self.in_component);
        self.in_component |= has_attribute(attributes_of(item), "component");
        match item {
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. }) => self.define_type(item, ident),
            Item::Type(alias) => {
                self.facts.aliases.insert(alias.ident.to_string());
                self.define_type(item, &alias.ident);
            }
            Item::Use(import) if import.vis != Visibility::Inherited => self.re_export(import),
            Item::Const(syn::ItemConst { expr, .. })
            | Item::Static(syn::ItemStatic { expr, .. }) => self.at_compile_time(expr),
            Item::Macro(call) => {
                if let Some(name) = &call.ident {
                    let known = self.facts.macros.entry(name.to_string()).or_default();
                    known.extend(mentions(call.mac.tokens.clone()));
                }
            }
            _ => {}
        }
        for function in functions_of(item) {
            self.define_function(function, trait_name.clone());
        }
        self.in_component &= matches!(item, Item::Mod(_));
        visit::visit_item(self, item);
        (self.owner, self.in_component) = outer;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_name(&call.path);
        if name == "thread_local" || name.contains("const") {
            self.at_compile_time(&call.tokens);
        }
        match syn::parse2::<syn::File>(call.tokens.clone()) {
            Ok(file) => self.visit_file(&file),
            Err(_) => {
                self.facts
                    .compile_time
                    .extend(after_const_keywords(call.tokens.clone()));
                // The branches of `cfg_if!` and its kind.
                for token in call.tokens.clone() {
                    if let TokenTree::Group(group) = token
                        && name != "macro_rules"
                        && let Ok(file) = syn::parse2(group.stream())
                    {
                        self.visit_file(&file);
                    }
                }
            }
        }
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.at_compile_time(item);
    }

    fn visit_trait_item_const(&mut self, item: &syn::TraitItemConst) {
        self.at_compile_time(item);
    }

    fn visit_const_param(&mut self, param: &syn::ConstParam) {
        self.at_compile_time(param);
    }

    fn visit_expr_const(&mut self, block: &syn::ExprConst) {
        self.at_compile_time(block);
    }

    fn visit_expr_repeat(&mut self, array: &syn::ExprRepeat) {
        self.at_compile_time(&array.len);
        visit::visit_expr_repeat(self, array);
    }

    fn visit_type_array(&mut self, array: &syn::TypeArray) {
        self.at_compile_time(&array.len);
        visit::visit_type_array(self, array);
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        if let Some((_, discriminant)) = &variant.discriminant {
            self.at_compile_time(discriminant);
        }
        visit::visit_variant(self, variant);
    }

    fn visit_generic_argument(&mut self, argument: &syn::GenericArgument) {
        if let syn::GenericArgument::Const(value) = argument {
            self.at_compile_time(value);
        }
        visit::visit_generic_argument(self, argument);
    }
}

/// The paths of the types whose values a type holds.
#[derive(Default)]
struct TypePaths(Vec<Vec<String>>);

impl Visit<'_> for TypePaths {
    fn visit_type_path(&mut self, ty: &syn::TypePath) {
        if ty.qself.is_none() && last_name(&ty.path) != "PhantomData" {
            self.0.push(segments(&ty.path));
            visit::visit_type_path(self, ty);
        }
    }

    fn visit_type_fn_ptr(&mut self, _: &syn::TypeFnPtr) {}

    fn visit_parenthesized_generic_arguments(&mut self, _: &syn::ParenthesizedGenericArguments) {}
}
