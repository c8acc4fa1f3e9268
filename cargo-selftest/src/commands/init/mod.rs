//! `cargo selftest init`: adds the dependency and annotates the API, or takes both out again.

mod lints;
mod lock;
mod outside;
mod undo;
mod vcs;
mod vendor;

use std::collections::BTreeSet;
use std::path::Path;

use cargo_metadata::{DependencyKind, Edition, Package, Target};
use itertools::Itertools;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::load::whole_tree;
use selftest_host::workspace::{Workspace, is_library, package_dir};
use selftest_source::annotate::lockfile::Release;
use selftest_source::annotate::manifest::Section;
use selftest_source::annotate::{Plan, Rules};
use selftest_source::index::Survey;
use selftest_workflow::changes::Changes;
use selftest_workflow::origin::Origin;
use selftest_workflow::ownership::{Shared, is_macro, resolved};
use selftest_workflow::project::{self, Project, suite_target};

use crate::cli::Init;
use outside::Outside;
use vendor::Extent;

/// How many items a note names, without `--verbose`.
const NAMED_IN_A_NOTE: usize = 8;

struct Job<'a> {
    args: &'a Init,
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
    changes: Changes,
    /// The status lines, which are true only once all is written.
    done: Vec<(&'static str, String)>,
    /// Where the dependency comes from. It is found when the first package needs it.
    origin: Option<Origin>,
    /// What is to be copied into the workspace.
    copied: Option<Extent>,
    plans: Vec<(&'a Package, Plan, Outside)>,
}

pub fn run(args: &Init, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    if args.undo {
        return undo::run(args, workspace, reporter);
    }
    let survey = selftest_host::load::survey(workspace)?;
    let shared = Shared::find(workspace);
    let plan = |copied| Job::plan(args, workspace, reporter, copied, &survey, &shared);
    let mut job = plan(args.vendor.then_some(Extent::Ours))?;
    for package in workspace.packages().filter(|found| is_macro(found)) {
        reporter.note(format!("skipping `{}`: a procedural macro runs inside the compiler, where it cannot be recorded", package.name));
    }
    if job.changes.manifest(&workspace.root_manifest())?.resolver() == Some("1") {
        reporter.warn(
            "the workspace asks for resolver 1, which builds selftest's hooks into release builds too",
            "set `resolver = \"2\"` in the root Cargo.toml",
        );
    }
    let is_fresh = job.changes.is_empty();
    let mut with_plain_suite = Vec::from_iter(workspace.packages());
    with_plain_suite.retain(|package| {
        !workspace.depends_on_runtime(package) && suite_target::has_suite(package)
    });
    if !is_fresh {
        vcs::check(args, workspace)?;
        let mut too_old = job.write()?;
        let parser = too_old.iter().filter(|old| vendor::is_parser(&old.name));
        let parser = itertools::join(parser, " ");
        if !parser.is_empty() {
            job = plan(Some(Extent::WithParser))?;
            too_old = job.write()?;
        }
        if !too_old.is_empty() {
            let too_old = itertools::join(too_old, " ");
            return Err(Error::new(
                format!("selftest needs newer versions than Cargo.lock has: {too_old}"),
                format!(
                    "nothing was changed; run `cargo update {too_old}`, then the command again"
                ),
            ));
        }
        if !parser.is_empty() {
            reporter.note(format!("the attributes need newer versions than the locked {parser}, so they have copies of their own; to do without, run `init --undo`, `cargo update {parser}` and `init`"));
        }
    }
    for (verb, message) in job.done {
        reporter.status(verb, message);
    }
    for (package, plan, outside) in job.plans {
        report(package, &plan, reporter);
        outside.report(reporter);
        if let Some(origin) = &job.origin {
            report_origin(origin, package, workspace, reporter);
        }
    }
    if !with_plain_suite.is_empty() {
        carry_over(&with_plain_suite, workspace, reporter)?;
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

impl<'a> Job<'a> {
    fn plan(
        args: &'a Init,
        workspace: &'a Workspace<'a>,
        reporter: &'a Reporter,
        copied: Option<Extent>,
        survey: &Survey,
        shared: &Shared,
    ) -> Result<Job<'a>> {
        let mut job = Job {
            args,
            workspace,
            reporter,
            changes: Changes::default(),
            done: Vec::new(),
            origin: None,
            copied,
            plans: Vec::new(),
        };
        for package in workspace.packages().filter(|found| !is_macro(found)) {
            job.prepare(package, survey, shared)?;
        }
        if job.plans.is_empty() {
            return Err(Error::new(
                "no package is selected that can be annotated; a procedural macro cannot",
                "choose a library or a binary with `--package`",
            ));
        }
        job.set_resolver()?;
        job.check_links()?;
        Ok(job)
    }

    fn prepare(&mut self, package: &'a Package, survey: &Survey, shared: &Shared) -> Result<()> {
        let why_untouchable = |file: &Path| shared.why_untouchable(package, file);
        let rules = Rules {
            is_for_mirror: false,
            private: self.workspace.settings(package)?.private,
            unsafe_to_format: &survey.policy.unsafe_to_format,
            forbids_dead_code: lints::forbids_dead_code(self.workspace, package),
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
        let may_edit = |file: &Path| why_untouchable(file).is_none();
        lints::name_dependencies(self.workspace, package, &may_edit, &mut self.changes)?;
        if let Some(file) = suite_target::add_target(self.workspace, package, &mut self.changes)? {
            self.done.push(("Creating", self.workspace.shown(&file)));
        }
        self.plans.push((package, plan, outside));
        Ok(())
    }

    fn add_dependencies(&mut self, package: &Package, wants_serde_json: bool) -> Result<()> {
        let path = package.manifest_path.as_std_path();
        let name = &package.name;
        let is_moving = self.args.names_origin() || self.copied.is_some();
        if is_moving {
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
            let origin = match Origin::declared_in(package).filter(|_| !is_moving) {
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
        let mut origin = choose_origin(self.args, self.workspace, self.copied.is_some())?;
        if let Some(extent) = self.copied {
            origin = vendor::copy(&origin, extent, self.workspace, &mut self.changes)?;
            self.done
                .push(("Vendoring", format!("selftest into {}", vendor::DIRECTORY)));
        }
        Ok(self.origin.insert(origin).clone())
    }

    /// Resolver 1 would turn on the dev-dependency's `hooks` in release builds too.
    fn set_resolver(&mut self) -> Result<()> {
        let path = self.workspace.root_manifest();
        let mut members = self.workspace.metadata.workspace_packages().into_iter();
        let root = members.find(|package| package.manifest_path == path);
        if self.changes.manifest(&path)?.resolver().is_none()
            && root.is_none_or(|package| package.edition < Edition::E2021)
        {
            self.changes
                .edit_manifest(&path, |manifest| manifest.add_resolver())?;
            let setting = "resolver = \"2\", which keeps the hooks out of release builds";
            self.done.push(("Setting", setting.to_owned()));
        }
        Ok(())
    }

    /// Refuses to write through a link that leads out of the package. A manifest or a directory of ours
    /// may be such a link, and those cannot be skipped.
    fn check_links(&self) -> Result<()> {
        let leaves = |path: &&Path| {
            let homes = self.plans.iter().map(|(package, ..)| package_dir(package));
            let homes = homes.chain([self.workspace.root()]);
            let home = homes.filter(|home| path.starts_with(home)).max();
            home.is_none_or(|home| !resolved(path).starts_with(resolved(home)))
        };
        self.changes.paths().find(leaves).map_or(Ok(()), |path| {
            Err(Error::new(
                format!(
                    "`{}` must be written, and a link leads it out of the package, to `{}`",
                    self.workspace.shown(path),
                    resolved(path).display()
                ),
                "put a copy in the place of the link, then run the command again",
            ))
        })
    }

    /// Writes all or nothing. A dependency that cargo cannot resolve would stop `--undo` too.
    /// Returns the locked releases that are too old for it, and then nothing is written.
    fn write(&mut self) -> Result<Vec<Release>> {
        let (workspace, mut too_old) = (self.workspace, Vec::new());
        let manifest = self.plans[0].0.manifest_path.as_std_path();
        let lock = self
            .changes
            .read(&lock::lock_file(workspace))?
            .unwrap_or_default();
        self.changes.apply_if(|| {
            too_old = self.reporter.progress("Resolving", None, |_| {
                lock::resolve(workspace, manifest, &lock)
            })?;
            if too_old.is_empty() {
                lock::remember(self.args, workspace, &lock)?;
            }
            Ok(too_old.is_empty())
        })?;
        Ok(too_old)
    }
}

/// What the flags say, else what the workspace uses already, else where this binary came from.
fn choose_origin(args: &Init, workspace: &Workspace, is_for_copy: bool) -> Result<Origin> {
    if let Some(path) = &args.path {
        return Origin::from_path(path);
    }
    if let Some(url) = &args.git {
        let references = [
            ("branch", &args.branch),
            ("tag", &args.tag),
            ("rev", &args.rev),
        ];
        let reference = references
            .into_iter()
            .find_map(|(key, value)| Some((key.to_owned(), value.clone()?)));
        return Ok(Origin::Git {
            url: url.clone(),
            reference,
        });
    }
    let in_use = Origin::in_use(workspace);
    // `--vendor` renews a copy, so that cannot be its source.
    let is_copy = |origin: &Origin| matches!(origin, Origin::Path { directory, .. } if vendor::holds(workspace, directory));
    in_use
        .filter(|origin| !(is_for_copy && is_copy(origin)))
        .map_or_else(|| Origin::of_this_binary(crate::BUILT_FROM), Ok)
}

/// Says what the new dependency means for other machines, and for the registry.
fn report_origin(origin: &Origin, package: &Package, workspace: &Workspace, reporter: &Reporter) {
    let name = &package.name;
    if origin.is_local_to_machine(workspace.root(), package_dir(package)) {
        reporter.note(format!("`{name}` now depends on {origin}, which only this machine has; before you commit, run `cargo selftest init` again with `--vendor` or `--git URL`"));
    }
    // The registry takes no package without a licence and a description.
    let is_published = package
        .publish
        .as_ref()
        .is_none_or(|allowed| !allowed.is_empty())
        && package.description.is_some()
        && (package.license.is_some() || package.license_file.is_some());
    if is_published && !matches!(origin, Origin::Registry) {
        reporter.note(format!("`cargo package` and `cargo publish` will fail for `{name}`, since they look for selftest in the registry; `cargo selftest generate` needs no dependency, and `init --undo --keep-tests` leads back to that"));
    }
}

/// Writes the plain tests of an earlier `generate` again as cases.
fn carry_over(packages: &[&Package], workspace: &Workspace, reporter: &Reporter) -> Result<()> {
    let mut workspace = Workspace::load(workspace.flags)?;
    workspace.retain(|_, package| packages.iter().any(|known| known.id == package.id));
    project::open_annotated(&workspace, reporter)?
        .iter()
        .try_for_each(Project::write_again)
}

fn annotated_targets(package: &Package) -> impl Iterator<Item = &Target> {
    package
        .targets
        .iter()
        .filter(|target| is_library(target) || target.is_bin())
}

fn report(package: &Package, plan: &Plan, reporter: &Reporter) {
    let services = plan.services.len();
    let types = plan.observed_types();
    let files = plan.edited_files().count();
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
    } else if !plan.had_services && package.targets.iter().any(Target::is_bin) {
        reporter.note(format!("scenarios test the binaries of `{}`; to test its private functions too, mark them `#[selftest::service]`, or set `private = true` and run `init` again", package.name));
    } else if !plan.had_services {
        reporter.warn(
            format!(
                "`{}` has no public function that can be annotated",
                package.name
            ),
            "put `#[selftest::service]` on the functions to test",
        );
    }
    for (reason, items) in &plan.left {
        let shown = if reporter.output().verbose {
            items.len()
        } else {
            NAMED_IN_A_NOTE
        };
        let mut names = items
            .iter()
            .take(shown)
            .map(|item| format!("`{item}`"))
            .join(", ");
        if items.len() > shown {
            names += &format!(" and {} more (see `--verbose`)", items.len() - shown);
        }
        reporter.note(format!("left as written, because {reason}: {names}"));
    }
}
