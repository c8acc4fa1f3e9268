//! Testlets, and the three ways to define one: directly, by phases, and by a classification tree.

pub mod combination;
pub mod measured;
pub mod phases;
pub mod shapes;
pub mod signal;
pub mod tree;

use std::rc::Rc;

use self::phases::Machine;
use self::signal::Signal;
use super::channel::{Channel, Column};
use super::judge::watchdog::{Demand, Watchdog};
use super::{Combination, Now, listed};

/// More cases than this are a mistake, which `pairwise` mends.
const MOST_VARIANTS: usize = 10_000;

/// A set of named variants. Each defines some channels over time, and when to stop.
///
/// Times are in seconds, from the start of the phase. A mistake in a definition is kept, and fails
/// the testlet's case.
#[derive(Clone)]
pub struct Testlet(pub(super) Result<Vec<Variant>, String>);

#[derive(Clone)]
pub(super) struct Variant {
    /// Each aspect with its class.
    pub choices: Vec<(String, String)>,
    pub elements: Vec<Element>,
}

pub(super) type Bits = Rc<dyn Fn(&Now) -> Option<u64>>;

/// Gives a channel its values.
#[derive(Clone)]
pub(super) struct Definition {
    pub column: Rc<Column>,
    pub value: Bits,
}

#[derive(Clone)]
pub(super) enum Element {
    Set(Definition),
    Watch(Rc<Watchdog>),
    Lasting(f64),
    Until(Signal<bool>),
    Remember(Rc<Column>, f64),
    /// These elements have a channel of their own under that name.
    Local(Rc<(Column, Vec<Element>)>),
    Machine(Rc<Machine>),
}

impl Definition {
    fn new<T: Copy>(channel: Channel<T>, signal: Signal<T>) -> Definition {
        Definition {
            column: Rc::new(channel.column()),
            value: Rc::new(move |now| signal.at(now).map(|value| channel.encode(value))),
        }
    }
}

/// Defines nothing, and never stops.
pub fn idle() -> Testlet {
    Testlet(Ok(vec![Variant {
        choices: Vec::new(),
        elements: Vec::new(),
    }]))
}

/// Defines one channel, by a constant, another channel or any [`Signal`].
pub fn set<T: Copy>(channel: Channel<T>, signal: impl Into<Signal<T>>) -> Testlet {
    idle().set(channel, signal)
}

fn check_seconds(seconds: f64, place: &str) -> Result<f64, String> {
    match seconds >= 0.0 {
        true => Ok(seconds),
        false => Err(format!(
            "`{place}` takes 0 seconds or more, and not {seconds}"
        )),
    }
}

fn check_count(variants: usize) -> Result<(), String> {
    match variants {
        ..=MOST_VARIANTS => Ok(()),
        _ => Err(format!(
            "there are over {MOST_VARIANTS} combinations; put the aspects in a `tree` with `Combination::pairwise()`"
        )),
    }
}

impl Variant {
    /// `noise=low,overflow=long`
    pub fn name(&self) -> String {
        Vec::from_iter(
            self.choices
                .iter()
                .map(|(aspect, class)| format!("{aspect}={class}")),
        )
        .join(",")
    }
}

impl Testlet {
    fn with(self, element: Result<Element, String>) -> Testlet {
        Testlet(self.0.and_then(|mut variants| {
            let element = element?;
            variants
                .iter_mut()
                .for_each(|variant| variant.elements.push(element.clone()));
            Ok(variants)
        }))
    }

    /// Also defines this channel. It may read the others, as long as that makes no cycle.
    pub fn set<T: Copy>(self, channel: Channel<T>, signal: impl Into<Signal<T>>) -> Testlet {
        self.with(Ok(Element::Set(Definition::new(channel, signal.into()))))
    }

    /// Both at once, in every combination.
    pub fn and(self, other: Testlet) -> Testlet {
        tree::tree([self, other], Combination::all())
    }

    /// Stops after this long. Of several reasons to stop, the earliest wins.
    pub fn lasting(self, seconds: f64) -> Testlet {
        self.with(check_seconds(seconds, "lasting").map(Element::Lasting))
    }

    /// Stops as soon as this is true.
    pub fn until(self, condition: impl Into<Signal<bool>>) -> Testlet {
        self.with(Ok(Element::Until(condition.into())))
    }

    /// Keeps this much of the channel's past, for [`Now::ago`].
    pub fn remembering<T: Copy>(self, channel: Channel<T>, seconds: f64) -> Testlet {
        self.with(
            check_seconds(seconds, "remembering")
                .map(|seconds| Element::Remember(Rc::new(channel.column()), seconds)),
        )
    }

    /// Keeps the channel to what is in this testlet so far. Outside, the name means another channel.
    pub fn local<T: Copy>(self, channel: Channel<T>) -> Testlet {
        let enclose = |variant: Variant| Variant {
            elements: vec![Element::Local(Rc::new((
                channel.column(),
                variant.elements,
            )))],
            ..variant
        };
        Testlet(
            self.0
                .map(|variants| variants.into_iter().map(enclose).collect()),
        )
    }

    fn watch(self, name: &str, demand: Result<Demand, String>, condition: Signal<bool>) -> Testlet {
        let name = name.to_owned();
        self.with(demand.map(|demand| {
            Element::Watch(Rc::new(Watchdog {
                name,
                demand,
                condition,
            }))
        }))
    }

    /// The condition is true at every instant of this testlet.
    pub fn always(self, name: &str, condition: impl Into<Signal<bool>>) -> Testlet {
        self.watch(name, Ok(Demand::Always), condition.into())
    }

    /// The condition is false at every instant of this testlet.
    pub fn never(self, name: &str, condition: impl Into<Signal<bool>>) -> Testlet {
        self.watch(name, Ok(Demand::Never), condition.into())
    }

    /// Each time that `trigger` turns true, `response` is true at once or within this long.
    pub fn within(
        self,
        seconds: f64,
        name: &str,
        trigger: impl Into<Signal<bool>>,
        response: impl Into<Signal<bool>>,
    ) -> Testlet {
        let demand =
            check_seconds(seconds, "within").map(|seconds| Demand::Within(seconds, trigger.into()));
        self.watch(name, demand, response.into())
    }

    /// Each time that `trigger` turns true, `condition` is true from then on for this long.
    pub fn holds_for(
        self,
        seconds: f64,
        name: &str,
        trigger: impl Into<Signal<bool>>,
        condition: impl Into<Signal<bool>>,
    ) -> Testlet {
        let demand = check_seconds(seconds, "holds_for")
            .map(|seconds| Demand::HoldsFor(seconds, trigger.into()));
        self.watch(name, demand, condition.into())
    }

    pub(super) fn variant(&self, name: &str) -> Result<&Variant, String> {
        let variants = self.0.as_ref()?;
        let found = variants.iter().find(|variant| variant.name() == name);
        found.ok_or_else(|| {
            format!(
                "there is no case `{name}`; there are {}",
                listed(variants.iter().map(Variant::name))
            )
        })
    }
}

/// Visits every element, also those of every phase.
pub(super) fn walk(elements: &[Element], visit: &mut dyn FnMut(&Element)) {
    for element in elements {
        visit(element);
        match element {
            Element::Local(local) => walk(&local.1, visit),
            Element::Machine(machine) => machine
                .states
                .iter()
                .for_each(|state| walk(&state.elements, visit)),
            _ => {}
        }
    }
}
