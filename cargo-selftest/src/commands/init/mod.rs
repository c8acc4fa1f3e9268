//! `cargo selftest init`: adds the dependency and annotates the API, or takes both out again.

mod changes;
mod lock;
mod origin;
mod outside;
mod suite;
mod undo;
mod vcs;
mod vendor;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, Edition, Package, Target};

use crate::annotate::manifest::Section;
use crate::annotate::{Plan, Rules};
use crate::cli::Init;
use crate::exit::{Error, Result, Status};
use crate::index::cfg::Cfg;
use crate::index::tree::Tree;
use crate::index::{self, Survey};
use crate::report::{Reporter, plural};
use crate::ty::joined;
use crate::workspace::{Workspace, is_library, package_dir};
use changes::Changes;
use origin::Origin;
use outside::Outside;

pub use suite::ensure_suite_target;

/// How many items a note names, without `--verbose`.
const NAMED_IN_A_NOTE: usize = 8;

struct Job<'a> {
    args: &'a Init,
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
    changes: Changes,
    /// The status lines, which are true only once all is written.
    done: Vec<(&'static str, String)>,
    /// Found when the first package needs it.
    origin: Option<Origin>,
}

pub fn run(args: &Init, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    if args.undo {
        return undo::run(args, workspace, reporter);
    }
    let mut job = Job {
        args,
        workspace,
        reporter,
        changes: Changes::default(),
        done: Vec::new(),
        origin: None,
    };
    let survey = index::survey(workspace)?;
    let mut plans = Vec::new();
    for package in workspace.packages() {
        if package.targets.iter().any(Target::is_proc_macro) {
            reporter.note(format!("skipping `{}`: a procedural macro runs inside the compiler, where it cannot be recorded", package.name));
        } else {
            plans.push((package, job.prepare(package, &survey)?));
        }
    }
    if plans.is_empty() {
        return Err(Error::new(
            "no package is selected that can be annotated",
            "choose a library or a binary with `--package`",
        ));
    }
    job.set_resolver()?;

    let is_fresh = job.changes.is_empty();
    if !is_fresh {
        vcs::check(args, workspace)?;
        job.write()?;
    }
    for (verb, message) in job.done {
        reporter.status(verb, message);
    }
    for (package, (plan, outside)) in plans {
        report(package, &plan, reporter);
        outside.report(reporter);
    }
    let outcome = if is_fresh {
        "nothing new to annotate; "
    } else {
        ""
    };
    reporter.status(
        "Finished",
        format!("{outcome}run `cargo selftest generate` to record and write the suite"),
    );
    Ok(Status::Success)
}

impl Job<'_> {
    fn prepare(&mut self, package: &Package, survey: &Survey) -> Result<(Plan, Outside)> {
        let build_script = build_script_files(self.workspace, package)?;
        let why_untouchable = |file: &Path| {
            if build_script.contains(file) {
                Some("the build script compiles its file too, and cannot use selftest")
            } else {
                (!file.starts_with(package_dir(package)))
                    .then_some("its file is outside the package")
            }
        };
        let rules = Rules {
            private: package.targets.iter().any(Target::is_bin),
            unsafe_to_format: &survey.unsafe_to_format,
            forbids_dead_code: forbids_dead_code(self.workspace, package),
            why_untouchable: &why_untouchable,
        };
        let mut plan = Plan::default();
        for target in annotated_targets(package) {
            plan.add_crate(&whole_tree(self.workspace, package, target)?, &rules);
        }
        for (path, text) in plan.edited_files() {
            self.changes.write(path, text)?;
        }
        let outside = Outside::prepare(self.workspace, package, &rules, &mut self.changes)?;
        self.add_dependencies(package, plan.wants_serde_json)?;
        if let Some(file) = suite::add_target(self.workspace, package, &mut self.changes)? {
            self.done.push(("Creating", self.workspace.shown(&file)));
        }
        Ok((plan, outside))
    }

    fn add_dependencies(&mut self, package: &Package, wants_serde_json: bool) -> Result<()> {
        let path = package.manifest_path.as_std_path();
        let name = &package.name;
        if self.args.names_origin() {
            self.changes
                .edit_manifest(path, |manifest| manifest.remove_dependency())?;
        }
        let manifest = self.changes.manifest(path)?;
        let sections = [
            (Section::Normal, &[][..]),
            (Section::Development, &["hooks"]),
        ];
        let missing: Vec<_> = sections
            .into_iter()
            .filter(|(section, _)| !manifest.has_dependency(*section, "selftest"))
            .collect();
        if !missing.is_empty() {
            // Cargo wants one source for both entries.
            let origin = match Origin::declared_in(package).filter(|_| !self.args.names_origin()) {
                Some(origin) => origin,
                None => self.origin()?,
            };
            for (section, features) in missing {
                let value =
                    origin.dependency(self.workspace.root(), package_dir(package), features);
                self.changes.edit_manifest(path, |manifest| {
                    manifest.add_dependency(section, "selftest", &value)
                })?;
            }
            self.done
                .push(("Adding", format!("selftest ({origin}) to `{name}`")));
        }
        let has_serde_json = manifest.has_dependency(Section::Development, "serde_json")
            || package.dependencies.iter().any(|dependency| {
                dependency.name == "serde_json"
                    && dependency.kind == DependencyKind::Normal
                    && !dependency.optional
            });
        if wants_serde_json && !has_serde_json && *name != "serde_json" {
            self.changes.edit_manifest(path, |manifest| {
                manifest.add_dependency(Section::Development, "serde_json", "\"1\"")
            })?;
            self.done.push(("Adding", format!("serde_json to the dev-dependencies of `{name}`, to rebuild values with private fields")));
        }
        Ok(())
    }

    fn origin(&mut self) -> Result<Origin> {
        if let Some(origin) = &self.origin {
            return Ok(origin.clone());
        }
        let mut origin = Origin::choose(self.args, self.workspace)?;
        if self.args.vendor {
            origin = vendor::copy(&origin, self.workspace, &mut self.changes)?;
            self.done
                .push(("Vendoring", format!("selftest into {}", vendor::DIRECTORY)));
        }
        Ok(self.origin.insert(origin).clone())
    }

    /// Resolver 1 would turn on the dev-dependency's `hooks` in release builds too.
    fn set_resolver(&mut self) -> Result<()> {
        let path = self.workspace.root().join("Cargo.toml");
        let root = self
            .workspace
            .metadata
            .workspace_packages()
            .into_iter()
            .find(|package| package.manifest_path == path);
        match self.changes.manifest(&path)?.resolver() {
            Some("1") => self.reporter.warn(
                "the workspace asks for resolver 1, which builds selftest's hooks into release builds too",
                "set `resolver = \"2\"` in the root Cargo.toml",
            ),
            None if root.is_none_or(|package| package.edition < Edition::E2021) => {
                self.changes.edit_manifest(&path, |manifest| manifest.add_resolver())?;
                self.done.push(("Setting", "resolver = \"2\", which keeps the hooks out of release builds".to_owned()));
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes all or nothing. A dependency that cargo cannot resolve would stop `--undo` too.
    fn write(&mut self) -> Result<()> {
        let lock = self
            .changes
            .read(&lock::lock_file(self.workspace))?
            .unwrap_or_default();
        self.changes.apply_and(|| {
            let resolved = self.reporter.progress("Resolving", None, |_| Workspace::load(self.workspace.flags));
            resolved.map_err(|error| Error {
                help: "nothing was changed; mend the cause above, or take selftest from elsewhere with `--path` or `--git`".to_owned(),
                ..error })?;
lock::remember(self.args, self.workspace, &lock)
        })
    }
}

fn annotated_targets(package: &Package) -> impl Iterator<Item = &Target> {
    package
        .targets
        .iter()
        .filter(|target| is_library(target) || target.is_bin())
}

/// With the items of every `cfg`.
fn whole_tree(workspace: &Workspace, package: &Package, target: &Target) -> Result<Tree> {
    let root = index::root_of(workspace, package, target, Cfg::Any);
    Tree::load(vec![root], &|path| fs::read_to_string(path))
}

/// The files that the build script compiles.
fn build_script_files(workspace: &Workspace, package: &Package) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for target in package
        .targets
        .iter()
        .filter(|target| target.is_custom_build())
    {
        files.extend(whole_tree(workspace, package, target)?.sources.into_keys());
    }
    Ok(files)
}

/// Whether a line of a manifest or of the source seems to.
fn forbids_dead_code(workspace: &Workspace, package: &Package) -> bool {
    let manifests = [
        package.manifest_path.clone().into(),
        workspace.root().join("Cargo.toml"),
    ];
    let files = index::rust_files(package).into_iter().chain(manifests);
    files
        .filter_map(|path| fs::read_to_string(path).ok())
        .any(|text| {
            text.match_indices("forbid").any(|(at, _)| {
                // From the start of the line to the end of the list of lints.
                let (before, after) = text.split_at(at);
                let list = after
                    .split(if after.starts_with("forbid(") {
                        ')'
                    } else {
                        '\n'
                    })
                    .next();
                let parts = before.rsplit('\n').next().into_iter().chain(list);
                let mut words =
                    parts.flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && c != '_'));
                words.any(|word| index::listed("dead_code unused warnings", word))
            })
        })
}

fn report(package: &Package, plan: &Plan, reporter: &Reporter) {
    let (services, types, files) = (
        plan.services.len(),
        plan.observed_types(),
        plan.edited_files().count(),
    );
    reporter.count("services", services);
    reporter.count("types", types);
    reporter.count("files", files);
    reporter.count("left", plan.left.values().map(BTreeSet::len).sum());
    if files > 0 {
        let [services, types, files] = [(services, "function"), (types, "type"), (files, "file")]
            .map(|(count, noun)| plural(count, noun));
        reporter.status(
            "Annotated",
            format!("{services} and {types} in {files} of `{}`", package.name),
        );
    } else if !plan.had_services {
        reporter.warn(
            format!("`{}` has no public function that can be annotated", package.name),
            "put `#[selftest::service]` on the functions to test; inside `macro_rules!` it must be added by hand",
        );
    }
    for (reason, items) in &plan.left {
        let shown = if reporter.output().verbose {
            items.len()
        } else {
            NAMED_IN_A_NOTE
        };
        let mut names = joined(
            items.iter().take(shown).map(|item| format!("`{item}`")),
            ", ",
        );
        if items.len() > shown {
            names += &format!(" and {} more (see `--verbose`)", items.len() - shown);
        }
        reporter.note(format!("left as written, because {reason}: {names}"));
    }
}
