//! The index's functions.

use std::collections::BTreeSet;
use std::sync::Arc;

use quote::ToTokens;
use selftest_base::ty::Ty;
use syn::{FnArg, Item, ReceiverKind};

use super::cfg::{Attrs, Cfg, Presence};
use super::lower::{Context, Resolver, parameter_names};
use super::marks::{Marking, marking};
use super::names::{Namespace, definition, narrowest};
use super::parse::{FnSyntax, functions_of, generics_of, name_of, words_in};
use super::routes::exported;
use super::tree::Entry;
use super::{Function, Index, Options, Param, Reach, Role, body, ids, panics, unmarked};

pub fn collect(resolver: &Resolver, index: &mut Index) {
    let tree = resolver.names.tree;
    let cfg = &tree.roots[0].cfg;
    let (mut functions, mut origins, mut absent) = (Vec::new(), Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    for entry in tree.own_entries() {
        for syntax in functions_of(&entry.item) {
            let attrs = cfg.expand(syntax.attrs);
            let (mut function, marking) = lower(resolver, entry, syntax, &attrs);
            let presence = cfg.presence(&attrs, &entry.presence);
            // No path leads to what is not built, so only its own word says that it is public.
            let is_public = match presence.is_absent() {
                true => matches!(syntax.vis, None | Some(syn::Visibility::Public(_))),
                false => function.reach == Reach::Public,
            };
            if unmarked::is_withheld(&tree.roots[0], &function, is_public) {
                function.role = Role::Plain;
            }
            match presence {
                Presence::Absent(condition) => {
                    if matches!(function.role, Role::Service | Role::Unwrapped(_)) {
                        absent.push((function, condition));
                    }
                }
                Presence::TestOnly if function.role != Role::Fixture => {}
                presence => {
                    if seen.insert(identity(&function)) {
                        if !presence.is_built() {
                            function.reach = narrowest(function.reach, Reach::Within(Vec::new()));
                        }
                        functions.push(function);
                        origins.push((entry, syntax, marking));
                    }
                }
            }
        }
    }
    let entries = origins.iter().map(|(entry, ..)| *entry);
    unmarked::add_services(&tree.roots[0], &mut functions, entries);
    ids::assign(&mut functions, &index.crate_name);
    let mut lowerer = body::Lowerer::new(resolver, &index.types);
    for entry in tree
        .own_entries()
        .filter(|entry| !entry.presence.is_absent())
    {
        lowerer.constants(entry);
    }
    for (position, (entry, syntax, marking)) in origins.into_iter().enumerate() {
        let body = lowerer.body(entry, syntax);
        functions[position].body = Some(Arc::new(body));
        functions[position].options.state = marking
            .state
            .and_then(|path| inquiry(resolver, entry, &path, &functions));
        if let Some(name) = marking.component_name {
            functions[position].component = name;
        }
    }
    index.program = lowerer.program;
    // The variant of a function for another platform is not a service that is missing.
    let (mut left_out, conditions): (Vec<_>, Vec<_>) = absent
        .into_iter()
        .filter(|(function, _)| seen.insert(identity(function)))
        .unzip();
    ids::assign(&mut left_out, &index.crate_name);
    let ids = left_out.into_iter().map(|function| function.id);
    let is_missing = |id: &String| functions.iter().all(|function| function.id != *id);
    index.not_built = ids
        .zip(conditions)
        .filter(|(id, _)| is_missing(id))
        .collect();
    index.functions = functions;
}

/// Two functions with the same identity are alternatives under different `cfg`s.
pub fn identity(function: &Function) -> impl Ord + use<> {
    (
        function.path.clone(),
        function.self_ty.clone(),
        function.trait_ref.clone(),
        function.name.clone(),
    )
}

/// Fills in all of a function but its id, its component and what depends on other functions.
pub fn lower(
    resolver: &Resolver,
    entry: &Entry,
    syntax: FnSyntax,
    attrs: &Attrs,
) -> (Function, Marking) {
    let cfg = &resolver.names.tree.root(&entry.module).cfg;
    let marking = marking(&resolver.names, entry, syntax, attrs);
    let sig = syntax.sig;
    let context = resolver.context(entry).with_generics(&sig.generics);
    let (path, reach) = match (&entry.item, definition(entry)) {
        (Item::Fn(_), Some((def, _))) => {
            (Some(resolver.routes.canonical(&def)), resolver.reach(&def))
        }
        _ => {
            let own = syntax.vis.map(|vis| resolver.names.visibility(vis, entry));
            (None, own.into_iter().fold(context.block_reach(), narrowest))
        }
    };
    let generics = generics_of(&entry.item).into_iter().chain([&sig.generics]);
    let owner = context
        .self_ty
        .as_ref()
        .and_then(|ty| resolver.def(ty.peeled().path()?));
    let owner = owner.map(|def| &resolver.names.definitions[def].attrs);
    let around = || [attrs, &entry.attrs].into_iter().chain(owner);
    let function = Function {
        id: String::new(),
        component: String::new(),
        name: name_of(&sig.ident),
        role: marking.role.clone(),
        foreign_crate: None,
        module: entry.module[1..].to_vec(),
        file: entry.file.to_path_buf(),
        line: sig.ident.span().start().line,
        last_line: syntax.body.brace_token.span.close().end().line,
        path,
        reach: exported(reach),
        generics: parameter_names(&sig.generics).collect(),
        constants: (generics.clone().flat_map(syn::Generics::const_params))
            .map(|param| (param.ident.to_string(), context.ty(&param.ty)))
            .collect(),
        bounds: generics
            .flat_map(|generics| context.predicates(generics))
            .collect(),
        params: params(&context, cfg, sig),
        result: context.result(&sig.output),
        is_async: sig.asyncness.is_some(),
        is_const: sig.constness.is_some(),
        is_unsafe: matches!(sig.safety, syn::Safety::Unsafe(_)),
        is_deprecated: around().any(|attrs| attrs.has("deprecated")),
        is_doc_hidden: around().any(|attrs| attrs.lists("doc", "hidden")),
        documents_panics: panics::are_mentioned(attrs.docs()),
        is_expanded: entry.expanded.is_some(),
        is_unmarked: false,
        spawns: (words_in(syntax.body.to_token_stream()).iter())
            .any(|word| word.starts_with("spawn")),
        assertions: match &entry.expanded {
            Some(assertions) => assertions.clone(),
            None => panics::assertions(sig, syntax.body),
        },
        effects: Default::default(),
        options: Options {
            request: marking.request.as_ref().map(|ty| context.ty(ty)),
            response: marking.response.as_ref().map(|ty| context.ty(ty)),
            ..marking.options.clone()
        },
        body: None,
        self_ty: context.self_ty,
        trait_ref: context.trait_ref,
    };
    (function, marking)
}

fn params(context: &Context, cfg: &Cfg, sig: &syn::Signature) -> Vec<Param> {
    let kept = sig.inputs.iter().filter(|input| match input {
        FnArg::Receiver(receiver) => cfg.keeps(&receiver.attrs),
        FnArg::Typed(typed) => cfg.keeps(&typed.attrs),
    });
    let param = |(position, input): (usize, &FnArg)| {
        let (name, ty) = match input {
            FnArg::Receiver(receiver) => {
                let own = context.self_ty.clone();
                let own = own.unwrap_or(Ty::Param("Self".to_owned()));
                let ty = match &receiver.kind {
                    ReceiverKind::Reference(_, _, mutability) => own.borrowed(mutability.is_some()),
                    ReceiverKind::Typed(_, ty) => context.ty(ty),
                    _ => own,
                };
                ("self".to_owned(), ty)
            }
            FnArg::Typed(typed) => match &*typed.pat {
                syn::Pat::Ident(pattern) => (name_of(&pattern.ident), context.ty(&typed.ty)),
                _ => (format!("arg{position}"), context.ty(&typed.ty)),
            },
        };
        Param { name, ty }
    };
    kept.enumerate().map(param).collect()
}

/// The id of the function that `state = …` names.
fn inquiry(
    resolver: &Resolver,
    entry: &Entry,
    path: &[String],
    functions: &[Function],
) -> Option<String> {
    let (name, parents) = path.split_last()?;
    let canonical = |path, space| {
        let def = resolver.names.resolve(&entry.module, path, space)?;
        Some(resolver.routes.canonical(&def))
    };
    let free = canonical(path, Namespace::Value);
    let own_type = resolver.context(entry).self_ty;
    let owner = match parents {
        [] => own_type.as_ref().and_then(Ty::path).map(str::to_owned),
        [only] if only == "Self" => own_type.as_ref().and_then(Ty::path).map(str::to_owned),
        _ => canonical(parents, Namespace::Type),
    };
    let found = functions.iter().find(|function| match &free {
        Some(_) => function.path == free,
        None => {
            function.name == *name
                && function.self_ty.as_ref().and_then(Ty::path) == owner.as_deref()
        }
    });
    found.map(|function| function.id.clone())
}
