//! What differs between the source and the dependencies of two versions. It takes no build to learn.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::DependencyKind;
use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::hash::hash;
use selftest_cases::history::edits::{self, Edit, Grain, NEW, OLD, Source, overlap};
use selftest_host::build::Cargo;
use selftest_workflow::shipped::{self, File};

/// A dependency of which the two lock files have other versions.
#[derive(Clone)]
pub struct Upgrade {
    pub name: String,
    /// Each version, or the commit if it comes from git.
    pub versions: [String; 2],
}

pub struct Changes {
    pub sources: [Source; 2],
    pub edits: Vec<Edit>,
    pub upgrades: Vec<Upgrade>,
}

/// Lines of each version that have run, or that could be seen to.
pub type Lines = [BTreeSet<(PathBuf, usize)>; 2];

fn source(cargo: Cargo) -> Result<Source> {
    let mut source = Source::default();
    for File {
        name,
        path,
        home,
        text,
    } in shipped::files(cargo)?
    {
        let content = |text: &str| {
            let starts =
                [path.parent()?, home].map(|start| start.join(text.trim_start_matches('/')));
            starts
                .iter()
                .filter(|it| it.is_file() && !it.ends_with("Cargo.toml"))
                .find_map(|it| std::fs::read(it).ok())
                .map(hash)
        };
        source.add(name, &path, &text, &content)?;
    }
    Ok(source)
}

/// What of the manifest bears on the code.
fn settings(
    Cargo {
        workspace, package, ..
    }: Cargo,
) -> BTreeSet<String> {
    let dependencies = package
        .dependencies
        .iter()
        .filter(|it| it.kind != DependencyKind::Development && it.name != "selftest");
    let with_features = dependencies
        .filter(|it| !it.features.is_empty() || !it.uses_default_features)
        .map(|it| {
            format!(
                "{} = {{ default-features = {}, features = {:?} }}",
                it.name, it.uses_default_features, it.features
            )
        });
    let features = workspace
        .features(package)
        .into_iter()
        .filter(|it| it != "default")
        .map(|it| format!("the feature {it:?}"));
    with_features
        .chain(features)
        .chain([format!("edition = \"{}\"", package.edition)])
        .collect()
}

fn upgrades(cargos: [Cargo; 2]) -> Vec<Upgrade> {
    let versions = cargos.map(|cargo| {
        let each = shipped::packages(cargo).into_iter().filter_map(|it| {
            let commit = it
                .source
                .as_ref()?
                .repr
                .strip_prefix("git+")
                .and_then(|it| it.split_once('#'));
            Some((
                it.name.as_str(),
                commit.map_or(it.version.to_string(), |(_, commit)| commit.to_owned()),
            ))
        });
        BTreeSet::from_iter(each)
    });
    let [gone, mut added] = [OLD, NEW].map(|side| {
        versions[side]
            .difference(&versions[1 - side])
            .cloned()
            .into_group_map()
    });
    let pairs = gone.into_iter().sorted().flat_map(|(name, olds)| {
        let news = added.remove(name).unwrap_or_default();
        olds.into_iter().zip(news).map(move |versions| Upgrade {
            name: name.to_owned(),
            versions: versions.into(),
        })
    });
    pairs.collect()
}

impl Changes {
    pub fn between(cargos: [Cargo; 2]) -> Result<Changes> {
        let sources = [source(cargos[OLD])?, source(cargos[NEW])?];
        let (mut edits, settings) = (edits::between(&sources), cargos.map(settings));
        // The probe measures only the package's own lines.
        for edit in edits
            .iter_mut()
            .filter(|edit| edit.file.contains(": ") || edit.file == "build.rs")
        {
            (edit.grain, edit.around) = (Grain::Wide, Default::default());
        }
        edits.extend((settings[OLD] != settings[NEW]).then(|| Edit {
            file: "Cargo.toml".to_owned(),
            line: 1,
            own: Default::default(),
            bytes: Default::default(),
            texts: [OLD, NEW].map(|side| {
                settings[side]
                    .difference(&settings[1 - side])
                    .cloned()
                    .collect()
            }),
            grain: Grain::Wide,
            around: Default::default(),
        }));
        Ok(Changes {
            sources,
            edits,
            upgrades: upgrades(cargos),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.upgrades.is_empty()
    }

    /// Whether something has changed that any function may depend on.
    pub fn are_anywhere(&self) -> bool {
        !self.upgrades.is_empty() || self.edits.iter().any(is_anywhere)
    }

    /// The positions of the edits that a run with these lines got to. `measured` has the lines that any run could show.
    pub fn on_the_way(&self, ran: &Lines, measured: &Lines) -> BTreeSet<usize> {
        let is_on_the_way = |edit: &Edit| {
            let has_own = |lines: &Lines| {
                [OLD, NEW]
                    .iter()
                    .any(|side| has_line(&lines[*side], edit.own[*side].as_slice()))
            };
            match edit.grain == Grain::Lines && has_own(measured) {
                true => has_own(ran),
                false => {
                    is_anywhere(edit)
                        || [OLD, NEW]
                            .iter()
                            .any(|side| has_line(&ran[*side], &edit.around[*side]))
                }
            }
        };
        self.edits.iter().positions(is_on_the_way).collect()
    }
}

fn is_anywhere(edit: &Edit) -> bool {
    edit.grain == Grain::Wide && edit.around.iter().all(Vec::is_empty)
}

fn has_line(lines: &BTreeSet<(PathBuf, usize)>, regions: &[edits::Region]) -> bool {
    let mut ranges = regions
        .iter()
        .map(|(file, within)| (file.clone(), *within.start())..=(file.clone(), *within.end()));
    ranges.any(|range| lines.range(range).next().is_some())
}

pub fn is_within(regions: &[edits::Region], file: &Path, line: usize) -> bool {
    regions
        .iter()
        .any(|region| overlap(region, (file, &(line..=line))))
}
