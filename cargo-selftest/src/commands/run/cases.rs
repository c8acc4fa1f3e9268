//! Finds the cases in a package's source.

use std::collections::{BTreeMap, BTreeSet};

use quote::ToTokens;
use syn::visit::Visit;

use crate::build::{self, Cargo};
use crate::exit::Result;
use crate::index::mentions::{Mention, mentions};
use crate::workspace::{is_library, package_dir};
use crate::{files, index, suite};

/// Each `#[selftest::case]`, by the function's name.
#[derive(Default)]
pub struct Cases(pub BTreeMap<String, Written>);

#[derive(Default)]
pub struct Written {
    pub categories: BTreeSet<String>,
    pub mentions: Vec<Mention>,
}

impl Visit<'_> for Cases {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        let named = |name: &'static str| {
            function.attrs.iter().filter(move |attribute| {
                attribute
                    .path()
                    .segments
                    .last()
                    .is_some_and(|last| last.ident == name)
            })
        };
        if named("case").next().is_some() {
            let lists = named("category").filter_map(|attribute| {
                attribute
                    .parse_args_with(
                        syn::punctuated::Punctuated::<syn::Ident, syn::Token![,]>::parse_terminated,
                    )
                    .ok()
            });
            let written = self.0.entry(function.sig.ident.to_string()).or_default();
            written
                .categories
                .extend(lists.flatten().map(|category| category.to_string()));
            written.mentions = mentions(function.block.to_token_stream());
        }
    }
}

/// The package's cases, and the cargo arguments that build them.
pub fn find(cargo: Cargo) -> Result<(Cases, Vec<String>)> {
    let directory = package_dir(cargo.package);
    let (mut cases, mut has_mounts, mut has_own) = (Cases::default(), false, false);
    let generated = std::fs::read_dir(directory.join(suite::DIRECTORY))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    for path in generated
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .chain(index::rust_files(cargo.package))
    {
        let (source, known) = (files::read(&path)?, cases.0.len());
        has_mounts |= source.contains("selftest::mount!");
        // A file that does not parse is for the compiler to explain.
        syn::parse_file(&source)
            .iter()
            .for_each(|file| cases.visit_file(file));
        has_own |= cases.0.len() > known && !path.starts_with(directory.join(suite::DIRECTORY));
    }
    let features = cargo.workspace.features(cargo.package);
    let targets = cargo.package.targets.iter().filter(|target| {
        target
            .required_features
            .iter()
            .all(|feature| features.contains(feature))
    });
    let wanted = targets.filter(|target| {
        if target.is_test() {
            has_own || target.name == "selftest"
        } else {
            (has_own || has_mounts) && (target.is_bin() || is_library(target))
        }
    });
    Ok((cases, wanted.flat_map(build::selector).collect()))
}
