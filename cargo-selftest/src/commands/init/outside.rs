//! What `init` does about the outside world: it scaffolds fixtures, and lists the places that do I/O.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Package, Target};
use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_base::ty::Ty;
use selftest_events::{Event, IoPlace, Reporter};
use selftest_host::workspace::{Workspace, is_library};
use selftest_source::annotate::{Fixture, Rules, add_scaffolds, missing_fixtures, needed_types};
use selftest_source::effects::{Analysis, Step};
use selftest_source::index::cfg::Cfg;
use selftest_source::index::tree::{Root, Tree};
use selftest_source::index::{Function, Index, Role};
use selftest_workflow::changes::Changes;

use super::{NAMED_IN_A_NOTE, annotated_targets};

/// What is left to say once the package's files are written.
#[derive(Default)]
pub struct Outside {
    fixtures: Vec<Event>,
    places: Vec<(Step, IoPlace)>,
}

/// A target as it will be written. A binary also has the types of its package's library.
fn load(
    workspace: &Workspace,
    package: &Package,
    target: &Target,
    changes: &Changes,
) -> Result<(Tree, Index)> {
    let root = |target| selftest_host::load::root_of(workspace, package, target, Cfg::Any);
    let libraries = package
        .targets
        .iter()
        .filter(|other| is_library(other) && !is_library(target));
    let libraries = libraries.map(root).map(|library| Root {
        prefix: library.crate_name.clone(),
        ..library
    });
    let read = |path: &Path| {
        changes
            .written(path)
            .map_or_else(|| fs::read_to_string(path), Ok)
    };
    let roots = std::iter::once(root(target)).chain(libraries);
    let tree = Tree::load(roots.collect(), &read)?;
    let index = selftest_source::analysis::index(&tree);
    Ok((tree, index))
}

/// A library's fixtures, with their results as its binaries name them.
fn fixtures_from_outside(library: &Index) -> Vec<Function> {
    let from_outside = |ty: &Ty| {
        let path = ty.path()?.strip_prefix("crate::")?;
        Some(Ty::plain(&format!("{}::{path}", library.crate_name)))
    };
    let fixtures = library.functions_with(Role::Fixture);
    fixtures
        .map(|fixture| Function {
            result: fixture.result.rewrite(&from_outside),
            ..fixture.clone()
        })
        .collect()
}

impl Outside {
    /// Scaffolds the missing fixtures and finds the I/O. The annotations must be among the `changes`
    /// already.
    pub fn prepare(
        workspace: &Workspace,
        package: &Package,
        rules: &Rules,
        changes: &mut Changes,
    ) -> Result<Outside> {
        let (mut outside, mut of_library) = (Outside::default(), Vec::new());
        let mut targets: Vec<&Target> = annotated_targets(package).collect();
        // The library comes last, to learn which of its types the binaries need.
        targets.sort_by_key(|target| is_library(target));
        let mut indexes = Vec::new();
        for target in targets {
            let (tree, mut index) = load(workspace, package, target, changes)?;
            let also_needed = if is_library(target) {
                &of_library[..]
            } else {
                &[]
            };
            let fixtures = missing_fixtures(&tree, &index, also_needed, rules);
            if let Some(library) = tree.roots.get(1) {
                of_library.extend(needed_types(&index).into_keys().filter_map(|ty| {
                    let path = ty
                        .path()?
                        .strip_prefix(&library.prefix)?
                        .strip_prefix("::")?;
                    Some(Ty::named(
                        &format!("crate::{path}"),
                        ty.parts().into_iter().cloned(),
                    ))
                }));
            }
            if !fixtures.is_empty() {
                outside.scaffold(workspace, &tree, &fixtures, changes)?;
                (_, index) = load(workspace, package, target, changes)?;
            }
            indexes.push((is_library(target), index));
        }
        let library = indexes.last().filter(|(is_library, _)| *is_library);
        let shared = library.map_or(Vec::new(), |(_, library)| fixtures_from_outside(library));
        for (_, index) in &indexes {
            outside.list(workspace, index, &shared);
        }
        outside.places.sort();
        // Two targets may share a file.
        outside
            .places
            .dedup_by(|(_, one), (_, other)| (&one.file, one.line) == (&other.file, other.line));
        Ok(outside)
    }

    fn scaffold(
        &mut self,
        workspace: &Workspace,
        tree: &Tree,
        fixtures: &[Fixture],
        changes: &mut Changes,
    ) -> Result<()> {
        let files: BTreeSet<&PathBuf> = fixtures.iter().map(|fixture| &fixture.file).collect();
        for file in files {
            let own = Vec::from_iter(fixtures.iter().filter(|fixture| fixture.file == *file));
            let scaffolds = own.iter().map(|fixture| &fixture.scaffold);
            let text = add_scaffolds(&tree.sources[file], scaffolds.collect());
            self.fixtures
                .extend(own.iter().map(|fixture| Event::Scaffold {
                    type_name: fixture.scaffold.type_name.clone(),
                    file: workspace.shown(file),
                    line: fixture.scaffold.line_in(&text).unwrap_or_default(),
                    ready: !fixture.is_blank,
                }));
            changes.write(file, text)?;
        }
        Ok(())
    }

    fn list(&mut self, workspace: &Workspace, index: &Index, shared: &[Function]) {
        for place in Analysis::of(index).places(shared) {
            let (kind, call) = place.call;
            let event = IoPlace {
                file: workspace.shown(&place.function.file),
                line: place.function.line,
                function: place.function.id.clone(),
                kind,
                call,
                kinds: place.kinds,
                help: place.step.help(),
            };
            self.places.push((place.step, event));
        }
    }

    /// On the terminal, the places with the same next step get it once.
    pub fn report(self, reporter: &Reporter) {
        reporter.count("scaffolds", self.fixtures.len());
        reporter.count("io", self.places.len());
        reporter.emit_all(self.fixtures);
        let is_json = reporter.is_json();
        let most = if is_json || reporter.output().verbose {
            usize::MAX
        } else {
            NAMED_IN_A_NOTE
        };
        for group in self.places.chunk_by(|one, other| one.0 == other.0) {
            let shown = &group[..group.len().min(most)];
            for (number, (_, place)) in (1..).zip(shown) {
                let mut place = place.clone();
                if !is_json && number < shown.len() {
                    place.help.clear();
                }
                reporter.emit(Event::Io(place));
            }
            if let more @ 1.. = group.len() - shown.len() {
                reporter.note(format!(
                    "the same goes for {} (see `--verbose`)",
                    plural(more, "more function")
                ));
            }
        }
    }
}
