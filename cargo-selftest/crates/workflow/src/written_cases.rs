//! Finds the cases in a package's source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use cargo_metadata::Target;
use proc_macro2::TokenStream;
use quote::ToTokens;
use selftest::wire::TESTLET_CATEGORY;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_base::ty::last_segment;
use selftest_cases::suite::{self, table};
use selftest_host::build::{self, Cargo};
use selftest_host::workspace::{is_library, package_dir};
use selftest_source::index;
use selftest_source::index::mentions::{Mention, mentions};
use selftest_source::index::parse::{has_attribute, last_name, name_of};
use syn::visit::Visit;

use crate::project::Harness;

/// The set of the cases that have no descriptor.
pub const IN_RUST: &str = "written in Rust";

type Names = syn::punctuated::Punctuated<syn::Ident, syn::Token![,]>;

/// The cases in a package's source, by the names of their functions.
#[derive(Default)]
pub struct Cases {
    marked: BTreeMap<String, Written>,
    /// The benches that `testlets!` names. Each has a case for every variant.
    benches: BTreeMap<String, Written>,
    /// The files that call `testlets!`.
    bench_files: Vec<PathBuf>,
    /// Files in the suite's directory that have cases, and that no source brings in.
    pub unmounted: Vec<PathBuf>,
}

impl Cases {
    pub fn is_empty(&self) -> bool {
        self.marked.is_empty() && self.benches.is_empty()
    }

    /// The names of the marked functions and of the benches.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.marked
            .keys()
            .chain(self.benches.keys())
            .map(String::as_str)
    }

    /// The cargo arguments that build the testlets and no other test, which may not compile today.
    pub fn bench_targets(&self, cargo: Cargo) -> Vec<String> {
        let has_them = |target: &&Target| {
            let root = index::normalized(target.src_path.as_std_path());
            target.is_test() && self.bench_files.contains(&root)
        };
        buildable(cargo)
            .filter(has_them)
            .flat_map(build::selector)
            .collect()
    }

    fn add(&mut self, name: &syn::Ident, attributes: &[syn::Attribute], body: TokenStream) {
        let lists = (attributes.iter())
            .filter(|attribute| last_name(attribute.path()) == "category")
            .filter_map(|attribute| attribute.parse_args_with(Names::parse_terminated).ok());
        let written = self.marked.entry(name.to_string()).or_default();
        (written.categories).extend(lists.flatten().map(|category| category.to_string()));
        written.mentions = mentions(body);
    }

    /// Looks a case up by the name that the harness lists.
    pub fn get(&self, test: &str) -> Option<&Written> {
        let (first, variant) = test.split_once("::").unwrap_or((test, "="));
        let bench = self.benches.get(first).filter(|_| variant.contains('='));
        self.marked.get(last_segment(test)).or(bench)
    }
}

#[derive(Default)]
pub struct Written {
    pub categories: BTreeSet<String>,
    pub mentions: Vec<Mention>,
}

impl Visit<'_> for Cases {
    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        if let Some(table::Written { template, rows }) = table::read(&item.mac) {
            for table::Row {
                attributes,
                name,
                values,
            } in rows
            {
                self.add(&name, &attributes, quote::quote!(#template #values));
            }
        }
        if last_name(&item.mac.path) == "testlets"
            && let Ok(names) = item.mac.parse_body_with(Names::parse_terminated)
        {
            for name in names {
                let written = self.benches.entry(name_of(&name)).or_default();
                written.categories.insert(TESTLET_CATEGORY.to_owned());
            }
        }
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        if has_attribute(&function.attrs, "case") {
            self.add(
                &function.sig.ident,
                &function.attrs,
                function.block.to_token_stream(),
            );
        }
    }
}

fn buildable<'a>(cargo: Cargo<'a>) -> impl Iterator<Item = &'a Target> {
    cargo
        .package
        .targets
        .iter()
        .filter(move |target| cargo.workspace.can_build(cargo.package, target))
}

/// The package's cases, and the cargo arguments that build them.
pub fn find(cargo: Cargo) -> Result<(Cases, Vec<String>)> {
    let directory = package_dir(cargo.package);
    let (mut cases, mut has_mounts, mut has_own) = (Cases::default(), false, false);
    let mut sources = Vec::from_iter(files::read(&directory.join(suite::ROOT)).ok());
    let generated = files::entries(&directory.join(suite::DIRECTORY));
    for path in generated
        .filter(|path| files::has_extension(path, "rs"))
        .chain(selftest_host::load::rust_files(cargo.package))
    {
        let source = files::read(&path)?;
        has_mounts |= source.contains("selftest::mount!");
        let mut own = Cases::default();
        // A file that does not parse is for the compiler to explain.
        selftest_source::index::parse::parse_file(&path, &source)
            .iter()
            .for_each(|file| own.visit_file(file));
        cases
            .bench_files
            .extend((!own.benches.is_empty()).then(|| path.clone()));
        match path.starts_with(directory.join(suite::DIRECTORY)) {
            true => cases.unmounted.extend((!own.is_empty()).then_some(path)),
            false => has_own |= !own.is_empty(),
        }
        sources.push(source);
        cases.benches.append(&mut own.benches);
        for (name, written) in own.marked {
            let known = cases.marked.entry(name).or_default();
            known.categories.extend(written.categories);
            known.mentions = written.mentions;
        }
    }
    cases.unmounted.retain(|path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mounts = [
            format!("{stem}.rs\""),
            format!("mount!({stem})"),
            format!("mod {stem};"),
        ];
        let is_named = |source: &String| mounts.iter().any(|mount| source.contains(mount));
        suite::stem(&stem) == stem && !sources.iter().any(is_named)
    });
    let wanted = buildable(cargo).filter(|target| {
        if target.is_test() {
            has_own || target.name == "selftest"
        } else {
            (has_own || has_mounts) && (target.is_bin() || is_library(target))
        }
    });
    Ok((cases, wanted.flat_map(build::selector).collect()))
}

/// Builds those targets, and returns each of their tests with its program.
pub fn list(
    cargo: Cargo,
    selection: &[String],
    timeout: Duration,
) -> Result<Vec<(PathBuf, String)>> {
    let built = cargo.build_tests(None, selection)?;
    if !built.succeeded {
        let help = "if the API changed, `cargo selftest generate` tells which cases went stale; else fix the error";
        return Err(Error {
            help: help.to_owned(),
            ..cargo.does_not_compile(&built)
        });
    }
    // They are sorted, since cargo names them in the order in which they are done.
    let programs = BTreeSet::from_iter(built.programs);
    let mut tests = Vec::new();
    for program in programs {
        let names = Harness::unconfined(&program, cargo.package, timeout).list()?;
        tests.extend(names.into_iter().map(|name| (program.clone(), name)));
    }
    Ok(tests)
}
