//! Takes new and edited operations into a suite, without losing what others did to it meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::values::is_fragile;
use super::{Checked, Mistake, Operation, view};
use crate::subject::Subject;
use crate::suite::spec::Spec;
use crate::suite::{self, Imported, Test, name_key};

/// The crates of a package: the library, then each binary with its name.
pub struct Editor<'a> {
    pub crates: Vec<(Option<&'a str>, &'a Subject)>,
    pub spec: &'a Spec,
}

/// Where the operations come from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The name of their file.
    pub file: Option<&'a str>,
    /// Whether they replace an operation that was changed on both sides.
    pub overwrites: bool,
}

impl Origin<'_> {
    fn last<'t>(&self, test: &'t Test) -> Option<&'t Imported> {
        test.filing
            .imported
            .as_ref()
            .filter(|last| Some(&*last.file) == self.file)
    }
}

#[derive(Default)]
pub struct Edited {
    /// The tests that are new or other than before, by id, each with its line.
    pub changed: BTreeMap<String, super::Line>,
    /// The operations that only the suite has changed, and that stay as it has them.
    pub kept: Vec<String>,
}

fn check_names(operation: &Operation) -> Checked<()> {
    let names = [
        ("operation", Some(&operation.name)),
        ("set", Some(&operation.set)),
        ("group", operation.group.as_ref()),
    ];
    for (what, name) in names {
        if name.is_some_and(|name| name_key(name).is_empty() || is_fragile(name)) {
            return Err(Mistake::new(
                operation.line,
                format!("the {what} needs a name, on one line"),
                "give it one",
            ));
        }
    }
    let mut seen = BTreeSet::new();
    for call in &operation.calls {
        let Some(name) = &call.result.name else {
            continue;
        };
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || " _-#".contains(c));
        if !is_word {
            return Err(Mistake::new(
                call.line,
                format!("a result cannot be called `{}`", name.escape_debug()),
                "use letters, digits and `_`, with a letter first",
            ));
        } else if !seen.insert(name) {
            return Err(Mistake::new(
                call.line,
                format!("two results are called `{name}`"),
                "give each a name of its own",
            ));
        }
    }
    Ok(())
}

/// Adds the predecessors to `found`: each once, and before those that need it.
fn predecessors<'o>(
    of: &'o Operation,
    all: &BTreeMap<String, &'o Operation>,
    path: &mut Vec<&'o str>,
    found: &mut Vec<&'o Operation>,
) -> Checked<()> {
    path.push(&of.name);
    for name in &of.pre {
        let Some(&pre) = all.get(&name_key(name)) else {
            let help = "name an operation that a person wrote, in this file or in the suite";
            let cause = format!("follows `{name}`, and there is no such operation");
            return Err(of.mistake(&cause, help));
        };
        if path.contains(&&*pre.name) {
            let circle = path
                .iter()
                .chain([&&*pre.name])
                .map(|name| format!("`{name}`"))
                .join(" follows ");
            return Err(Mistake::new(
                of.line,
                format!("the predecessors go in a circle: {circle}"),
                "take one of them out",
            ));
        }
        if !found.iter().any(|known| known.name == pre.name) {
            predecessors(pre, all, path, found)?;
            found.push(pre);
        }
    }
    path.pop();
    Ok(())
}

impl Editor<'_> {
    pub fn view(&self, test: &Test) -> Operation {
        let own = self
            .crates
            .iter()
            .find(|(binary, _)| *binary == test.binary.as_deref());
        view(own.unwrap_or(&self.crates[0]).1, self.spec, test)
    }

    /// Leaves `tests` as they were if there is a mistake.
    pub fn take_in(
        &self,
        tests: &mut Vec<Test>,
        incoming: &[Operation],
        origin: Origin,
    ) -> Checked<Edited> {
        let stored: Vec<Operation> = tests.iter().map(|test| self.view(test)).collect();
        let mut edited = Edited::default();
        let taken = pick_changed(tests, &stored, incoming, origin, &mut edited.kept)?;
        let (current, written) = merged(&stored, taken);
        let all: BTreeMap<String, &Operation> = current
            .iter()
            .filter(|operation| operation.generated.is_none())
            .map(|operation| (name_key(&operation.name), operation))
            .collect();
        let rewritten: BTreeSet<&str> = written.keys().map(|&at| &*current[at].name).collect();
        let mut made = Vec::new();
        for (at, operation) in current.iter().enumerate() {
            let mut before = Vec::new();
            let is_sound = predecessors(operation, &all, &mut Vec::new(), &mut before);
            if written.contains_key(&at) {
                is_sound?;
            } else if !before.iter().any(|pre| rewritten.contains(&*pre.name)) {
                continue;
            }
            let made_anew = self.test(operation, &before, tests.get(at));
            let mut test = made_anew.map_err(|mut mistake| {
                if !written.contains_key(&at) {
                    let (name, cause) = (&operation.name, &mistake.cause);
                    mistake.cause = format!("`{name}` follows what was changed, and now {cause}");
                }
                mistake
            })?;
            let now = self.view(&test).digest();
            if let Some(old) = tests.get(at) {
                test.filing.imported.clone_from(&old.filing.imported);
                if test == *old
                    || (written.contains_key(&at)
                        && now == stored[at].digest()
                        && operation.pre.is_empty())
                {
                    continue;
                }
                let was = stored[at].digest();
                let is_based_on_it = now == was
                    || operation.revision.as_ref() == Some(&was)
                    || origin.last(old).is_some_and(|last| last.became == was);
                if written.contains_key(&at) && !is_based_on_it && !origin.overwrites {
                    return Err(conflict(operation, origin));
                }
            }
            if let (Some(said), Some(file)) = (written.get(&at), origin.file) {
                // An operation that comes back as it was exported is no edit.
                let is_edit = operation.revision.as_ref() != Some(said);
                test.filing.imported = is_edit.then(|| Imported {
                    file: file.to_owned(),
                    said: said.clone(),
                    became: now,
                });
            }
            edited.changed.insert(test.id.clone(), operation.line);
            made.push((at, test));
        }
        for (at, test) in made {
            match tests.get_mut(at) {
                Some(old) => *old = test,
                None => tests.push(test),
            }
        }
        // Changed tests go last, so that they are the ones renamed if two share a name.
        tests.sort_by_key(|test| edited.changed.contains_key(&test.id));
        suite::naming::make_unique(tests);
        Ok(edited)
    }
}

/// An incoming operation that is to be written, after the position of the test that it replaces.
type Taken<'o> = (Option<usize>, &'o Operation);

/// Matches the incoming operations with the tests, and picks those that say something new.
/// The names of those that only the suite has changed go to `kept`.
fn pick_changed<'o>(
    tests: &[Test],
    stored: &[Operation],
    incoming: &'o [Operation],
    origin: Origin,
    kept: &mut Vec<String>,
) -> Checked<Vec<Taken<'o>>> {
    let by_id: BTreeMap<&str, usize> = tests.iter().map(|test| &*test.id).zip(0..).collect();
    let titled = tests
        .iter()
        .zip(0..)
        .filter_map(|(test, at)| Some((name_key(test.filing.title.as_ref()?), at)));
    let titled: BTreeMap<String, usize> = titled.collect();
    let mut taken = Vec::new();
    let (mut places, mut titles) = (BTreeSet::new(), BTreeSet::new());
    for operation in incoming {
        check_names(operation)?;
        let by_title = titled
            .get(&name_key(&operation.name))
            .filter(|_| operation.generated.is_none());
        let with_id = operation.id.as_deref().and_then(|id| by_id.get(id));
        let place = with_id.or(by_title).copied();
        let is_twice = (operation.generated.is_none() && !titles.insert(name_key(&operation.name)))
            || by_title.is_some_and(|at| Some(*at) != place);
        if is_twice {
            return Err(Mistake::new(
                operation.line,
                format!("two operations are called `{}`", operation.name),
                "give each a name of its own",
            ));
        } else if operation.id.as_ref().is_some_and(|id| !places.insert(id)) {
            let help = "take the `Id` and the `Revision` out of a copy";
            return Err(operation.mistake("has the id of another operation", help));
        }
        let said = operation.digest();
        if let Some(at) = place {
            let (last, was) = (origin.last(&tests[at]), stored[at].digest());
            let has_moved_on = last.is_none_or(|last| last.became != was);
            let is_as_before = last.is_some_and(|last| last.said == said)
                || (has_moved_on && Some(&said) == operation.revision.as_ref());
            if said == was {
                continue;
            } else if is_as_before && !origin.overwrites {
                kept.extend(has_moved_on.then(|| operation.name.clone()));
                continue;
            }
        }
        taken.push((place, operation));
    }
    Ok(taken)
}

/// All operations once the taken ones are in place, and the digests of those by position.
fn merged(stored: &[Operation], taken: Vec<Taken>) -> (Vec<Operation>, BTreeMap<usize, String>) {
    // A predecessor may have a new name, and those that follow it keep following it.
    let mut current: Vec<Operation> = stored.to_vec();
    for &(place, operation) in &taken {
        let Some(at) = place else { continue };
        let names = current.iter_mut().flat_map(|other| &mut other.pre);
        names
            .filter(|name| suite::is_same_name(name, &stored[at].name))
            .for_each(|name| name.clone_from(&operation.name));
    }
    let mut written = BTreeMap::new();
    for (place, operation) in taken {
        let at = place.unwrap_or(current.len());
        current.resize(current.len().max(at + 1), Operation::default());
        current[at] = operation.clone();
        written.insert(at, operation.digest());
    }
    (current, written)
}

fn conflict(operation: &Operation, origin: Origin) -> Mistake {
    let (cause, help) = match (origin.file, &operation.id) {
        (Some(_), _) => (
            "was changed both here and in the suite",
            "export the suite and make this change there, or pass `--overwrite` to lose the suite's",
        ),
        (_, Some(_)) => (
            "has changed in the suite since you began to edit it",
            "save yours under another name, or open it anew and make your change again",
        ),
        _ => ("is there already", "give yours another name"),
    };
    operation.mistake(cause, help)
}
