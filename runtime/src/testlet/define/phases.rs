//! Time partitioning: a state machine whose states are testlets.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::signal::Signal;
use super::{Combination, Definition, Element, Testlet, Variant, check_count, check_seconds};
use crate::testlet::{Channel, listed, plain};

/// A state of [`phases`].
#[derive(Clone)]
pub struct Phase {
    name: String,
    testlet: Testlet,
    transitions: Vec<Transition>,
    paths: Vec<(String, Vec<Transition>)>,
}

/// A way out of a phase. Unless it is told otherwise, it leads to the phase that is listed next.
#[derive(Clone)]
pub struct Transition {
    pub(in crate::testlet) cause: Cause,
    target: Target,
    pub(in crate::testlet) actions: Vec<Definition>,
}

#[derive(Clone)]
pub(in crate::testlet) enum Cause {
    When(Signal<bool>),
    After(f64),
    End,
}

#[derive(Clone)]
enum Target {
    Next,
    Named(String),
    Finish,
    Fail(String),
}

#[derive(Clone)]
pub(in crate::testlet) enum Goal {
    State(usize),
    Finish,
    Fail(String),
}

/// One path through the phases, with one variant of each. It starts in the first.
pub(in crate::testlet) struct Machine {
    /// One that is not on the path is empty.
    pub states: Vec<State>,
    pub names: Vec<String>,
}

#[derive(Clone, Default)]
pub(in crate::testlet) struct State {
    pub elements: Vec<Element>,
    /// The first that is due fires, any condition before any time.
    pub exits: Vec<(Transition, Goal)>,
}

pub fn phase(name: &str, testlet: Testlet) -> Phase {
    Phase {
        name: plain(name),
        testlet,
        transitions: Vec::new(),
        paths: Vec::new(),
    }
}

fn transition(cause: Cause) -> Transition {
    Transition {
        cause,
        target: Target::Next,
        actions: Vec::new(),
    }
}

/// Fires as soon as the condition is true.
pub fn when(condition: impl Into<Signal<bool>>) -> Transition {
    transition(Cause::When(condition.into()))
}

/// Fires once the phase has lasted this long.
pub fn after(seconds: f64) -> Transition {
    transition(Cause::After(seconds))
}

/// Fires when the phase's testlet stops.
pub fn at_end() -> Transition {
    transition(Cause::End)
}

impl Transition {
    pub fn to(self, phase: &str) -> Transition {
        Transition {
            target: Target::Named(plain(phase)),
            ..self
        }
    }

    /// Ends the state machine.
    pub fn finish(self) -> Transition {
        Transition {
            target: Target::Finish,
            ..self
        }
    }

    /// Fails the case.
    pub fn fail(self, why: &str) -> Transition {
        Transition {
            target: Target::Fail(why.to_owned()),
            ..self
        }
    }

    /// Sets the channel, or sends the event, at the instant at which it fires.
    pub fn set<T: Copy>(mut self, channel: Channel<T>, value: impl Into<Signal<T>>) -> Transition {
        self.actions.push(Definition::new(channel, value.into()));
        self
    }
}

impl Phase {
    /// Several transitions are one multi-transition: a single case, which takes the first that is due.
    pub fn on(mut self, transition: Transition) -> Phase {
        self.transitions.push(transition);
        self
    }

    /// One alternative way on, with cases of its own.
    pub fn path(mut self, name: &str, transitions: impl IntoIterator<Item = Transition>) -> Phase {
        self.paths
            .push((plain(name), transitions.into_iter().collect()));
        self
    }

    /// At the end of its testlet, a phase takes its only transition, or else goes on if it has none.
    /// Those that fail do not count.
    fn exits(
        &self,
        path: &[Transition],
        own: usize,
        names: &[String],
    ) -> Result<Vec<(Transition, Goal)>, String> {
        let mut all = [&self.transitions, path].concat();
        let mut ways = all
            .iter()
            .filter(|one| !matches!(one.target, Target::Fail(_)));
        match (ways.next().cloned(), ways.next()) {
            (None, _) => all.push(at_end()),
            (Some(only), None) => all.push(Transition {
                cause: Cause::End,
                ..only
            }),
            _ => {}
        }
        let resolve = |transition: Transition| {
            if let Cause::After(seconds) = transition.cause {
                check_seconds(seconds, "after")?;
            }
            let goal = match &transition.target {
                Target::Next if own + 1 < names.len() => Goal::State(own + 1),
                Target::Next | Target::Finish => Goal::Finish,
                Target::Fail(why) => Goal::Fail(why.clone()),
                Target::Named(name) => Goal::State(
                    names
                        .iter()
                        .position(|known| known == name)
                        .ok_or_else(|| {
                            format!(
                                "`{}` leads to `{name}`, and the phases are {}",
                                self.name,
                                listed(names)
                            )
                        })?,
                ),
            };
            Ok((transition, goal))
        };
        all.into_iter().map(resolve).collect()
    }
}

/// For each phase on a path: the name of the alternative that it takes, and its exits.
type Path = BTreeMap<usize, (Option<String>, Vec<(Transition, Goal)>)>;

fn paths(
    phases: &[Phase],
    names: &[String],
    so_far: Path,
    found: &mut Vec<Path>,
) -> Result<(), String> {
    let targets = so_far
        .values()
        .flat_map(|(_, exits)| exits)
        .filter_map(|(_, goal)| match goal {
            Goal::State(target) => Some(*target),
            _ => None,
        });
    let Some(next) = targets
        .chain([0])
        .find(|target| !so_far.contains_key(target))
    else {
        found.push(so_far);
        return check_count(found.len());
    };
    let phase = &phases[next];
    let alternatives = phase
        .paths
        .iter()
        .map(|(name, transitions)| (Some(name.clone()), &transitions[..]));
    for (name, transitions) in alternatives.chain(phase.paths.is_empty().then_some((None, &[][..])))
    {
        let mut longer = so_far.clone();
        longer.insert(next, (name, phase.exits(transitions, next, names)?));
        paths(phases, names, longer, found)?;
    }
    Ok(())
}

fn machines(phases: &[Phase]) -> Result<Vec<Variant>, String> {
    let names: Vec<String> = phases.iter().map(|phase| phase.name.clone()).collect();
    if let Some(at) =
        (0..names.len()).find(|&at| names[at].is_empty() || names[..at].contains(&names[at]))
    {
        return Err(format!(
            "each phase needs a name of its own, and `{}` is not one",
            names[at]
        ));
    }
    if phases.is_empty() {
        return Err("`phases` takes one phase or more".to_owned());
    }
    let (mut found, mut variants) = (Vec::new(), Vec::new());
    paths(phases, &names, Path::new(), &mut found)?;
    if let Some(lost) = (0..names.len()).find(|at| found.iter().all(|path| !path.contains_key(at)))
    {
        return Err(format!(
            "no transition leads to the phase `{}`",
            names[lost]
        ));
    }
    for path in found {
        let testlets = path
            .keys()
            .map(|&at| phases[at].testlet.0.clone())
            .collect::<Result<Vec<_>, _>>()?;
        for row in Combination::all().rows(&testlets)? {
            let (mut choices, mut states) = (Vec::new(), vec![State::default(); names.len()]);
            for ((&at, (alternative, exits)), (testlet, chosen)) in
                path.iter().zip(testlets.iter().zip(row))
            {
                choices.extend(testlet[chosen].choices.clone());
                choices.extend(alternative.clone().map(|name| (names[at].clone(), name)));
                states[at] = State {
                    elements: testlet[chosen].elements.clone(),
                    exits: exits.clone(),
                };
            }
            let machine = Machine {
                states,
                names: names.clone(),
            };
            variants.push(Variant {
                choices,
                elements: vec![Element::Machine(Rc::new(machine))],
            });
        }
        check_count(variants.len())?;
    }
    Ok(variants)
}

/// Starts in the first phase. There is a variant for each path, and each choice of the variants on it.
pub fn phases(phases: impl IntoIterator<Item = Phase>) -> Testlet {
    Testlet(machines(&Vec::from_iter(phases)))
}
