//! Our end of the probe's socket. `guest/probe` is the other.

use super::locator::Locator;
use itertools::Itertools;
use selftest::recording::Reader;
use selftest::value::Value;
use selftest::verdict::Kind;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::OPTION;
use selftest_cases::case::print::{integer_bits, items};
use selftest_cases::case::{Case, Expr, Step};
use selftest_cases::executor::{Fault, Hit, Run, Seen};
use selftest_source::mutants::{Mutant, SwitchId};

fn number(out: &mut Vec<u8>, number: usize) {
    out.extend((number as u32).to_le_bytes());
}

pub fn framed(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_le_bytes(), payload].concat()
}

pub struct Order<'a> {
    pub step: &'a Step,
    pub shape: usize,
    pub show: bool,
    pub measure: bool,
    pub wants_operands: bool,
    /// Whether a count of blocks ends the step long before the time-out would.
    pub is_bounded: bool,
    /// Whether an iterator is shown by its first items.
    pub wants_items: bool,
    /// Whether to record the step's calls to services.
    pub tap: bool,
    pub taps_values: bool,
    /// It calls a disposable fixture, so the case may use the temporary directory.
    pub is_disposable: bool,
    pub dropped_after: Vec<usize>,
}

/// Has a framed request turn a mutant on, or none.
pub fn set_mutant(request: &mut [u8], mutant: Option<&Mutant>) {
    let (switch, setting) = mutant.map_or((0, 0), |it| (it.switch, it.setting));
    request[8..12].copy_from_slice(&switch.to_le_bytes());
    request[12..16].copy_from_slice(&setting.to_le_bytes());
}

/// Has a framed request ask for the switches that the case passes.
pub fn ask_for_switches(request: &mut [u8]) {
    request[16] = 1;
}

/// A switch that a case passed, with how its comparison came out and its closest sides.
pub struct Passed {
    pub switch: SwitchId,
    pub orders: u8,
    pub sides: (f64, f64),
}

pub fn request(case: &Case, orders: &[Order], pause_after_steps: bool, variation: u32) -> Vec<u8> {
    let mut out = variation.to_le_bytes().to_vec();
    // The mutant, and whether the switches are wanted.
    out.extend([0; 9]);
    out.extend([u8::from(case.on_tokio), u8::from(pause_after_steps)]);
    for order in orders {
        number(&mut out, order.shape);
        out.extend([
            u8::from(order.show),
            u8::from(order.measure),
            u8::from(order.wants_operands),
            u8::from(order.is_bounded),
            u8::from(order.wants_items),
            u8::from(order.tap),
            u8::from(order.taps_values),
        ]);
        number(&mut out, order.dropped_after.len());
        for &slot in &order.dropped_after {
            number(&mut out, slot);
        }
        let mut holes = Vec::new();
        for node in order.step.expr.nodes() {
            match node {
                Expr::Var(id, _) => number(&mut holes, case.position(*id).unwrap_or_default()),
                Expr::Data { value, ty, .. } => data(&mut holes, ty, value),
                Expr::Form(_) => {}
            }
        }
        out.extend(framed(&holes));
    }
    out
}

fn data(out: &mut Vec<u8>, ty: &Ty, value: &Value) {
    let ty = ty.peeled();
    match (ty, value) {
        (_, Value::Bool(flag)) => out.push((*flag).into()),
        (_, Value::Int(integer)) => {
            out.extend(&integer.to_le_bytes()[..integer_bits(ty).min(128) as usize / 8])
        }
        (_, Value::BigInt(integer)) => out.extend(integer.to_le_bytes()),
        (_, Value::Float(bits)) if ty.is("f32") => {
            out.extend((f64::from_bits(*bits) as f32).to_le_bytes())
        }
        (_, Value::Float(bits)) => out.extend(bits.to_le_bytes()),
        (_, Value::Char(c)) => number(out, *c as usize),
        (_, Value::Str(text)) => out.extend(framed(text.as_bytes())),
        (Ty::Tuple(types), Value::Tuple(parts)) => types
            .iter()
            .zip(parts)
            .for_each(|(ty, part)| data(out, ty, part)),
        (_, Value::Record { fields, .. }) => {
            out.push(fields.len() as u8);
            if let (Some(inner), Some((_, payload))) = (ty.inside(&[OPTION]), fields.first()) {
                data(out, inner, payload);
            }
        }
        _ => {
            let items = items(value).unwrap_or_default();
            if !matches!(ty, Ty::Array(..)) {
                number(out, items.len());
            }
            ty.element()
                .into_iter()
                .for_each(|element| items.iter().for_each(|item| data(out, element, item)));
        }
    }
}

/// Code under test shares the probe's memory, so a reply may be garbage: every read can fail.
pub struct Reply<'a>(pub &'a [u8]);

impl<'a> Reply<'a> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn number(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()? as usize;
        self.0.split_off(..length)
    }

    fn text(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.bytes()?).ok()
    }

    fn hits(&mut self, locator: &mut Locator) -> Option<Vec<Hit>> {
        const COMPARISON: u32 = 1 << 31;
        let (mut hits, count, sites) = (Vec::new(), self.number()?, &locator.programs.sites);
        let mut map = (count > 0).then(|| locator.block_map()).flatten();
        for _ in 0..count {
            let (place, count) = (self.number()?, self.number()?);
            hits.extend(map.as_mut().and_then(|map| {
                match place & COMPARISON {
                    0 => map.edge(sites, place).map(|site| Hit::Edge { site, count }),
                    _ => map
                        .comparison(sites, place & !COMPARISON)
                        .map(|site| Hit::Comparison {
                            site,
                            outcomes: count as u8,
                        }),
                }
            }));
        }
        Some(hits)
    }

    fn switches(&mut self) -> Option<Vec<Passed>> {
        let float =
            |reply: &mut Self| Some(f64::from_le_bytes(reply.0.split_off(..8)?.try_into().ok()?));
        let each = (0..self.number()?).map(|_| {
            Some(Passed {
                switch: self.number()?,
                orders: self.byte()?,
                sides: (float(self)?, float(self)?),
            })
        });
        each.collect()
    }

    /// The run that the reply tells of, if it tells all of it.
    pub fn whole_run(self, orders: &[Order], locator: &mut Locator) -> Option<Run> {
        let mut run = Run::default();
        self.read_into(&mut run, orders, locator)?.then_some(run)
    }

    /// Adds what the reply says to `run`, and tells whether the case is over.
    pub fn read_into(
        mut self,
        run: &mut Run,
        orders: &[Order],
        locator: &mut Locator,
    ) -> Option<bool> {
        while let Some(tag) = self.byte() {
            match tag {
                0 => return Some(true),
                1 => {
                    let is_shown = orders.get(run.steps.len())?.show;
                    run.steps.push(self.seen(is_shown, locator)?);
                }
                2 => run.fault = Some(self.panic(locator)?),
                3 => {
                    run.fault = Some(Fault::Blocked);
                    return Some(true);
                }
                4 => run.fault = Some(Fault::Misfit),
                5 => run.calls.extend(Reader::new(self.bytes()?).ok()?.flatten()),
                6 => note_outside_faults(self.text()?, run, locator),
                7 => run.operands = operand_pairs(self.bytes()?),
                8 => run.inputs.0 |= self.byte()?,
                9 => locator.passed = (self.number()? as usize, self.switches()?),
                _ => return None,
            }
        }
        Some(false)
    }

    /// Reads what was seen of one step. Its type and value are there only if it was to be shown.
    fn seen(&mut self, is_shown: bool, locator: &mut Locator) -> Option<Seen> {
        let abilities = self.byte()?;
        let [
            _,
            needs_drop,
            comparable,
            displayable,
            is_iterator,
            has_debug,
        ] = std::array::from_fn(|bit| abilities >> bit & 1 == 1);
        let mut seen = Seen {
            needs_drop,
            comparable,
            displayable,
            is_iterator,
            has_debug,
            ..Seen::default()
        };
        if is_shown {
            seen.ty = Some(locator.ty(self.text()?));
            seen.variant = self.text()?.to_owned();
            let (is_whole, text) = (self.byte()? == 1, self.text()?);
            seen.value = is_whole.then(|| locator.value(text));
        }
        seen.hits = self.hits(locator)?;
        Some(seen)
    }

    fn panic(&mut self, locator: &mut Locator) -> Option<Fault> {
        let message = locator.text(self.text()?);
        let frames: Vec<u32> = (0..self.number()?)
            .map(|_| self.number())
            .collect::<Option<_>>()?;
        let origin = frames
            .into_iter()
            .find_map(|frame| locator.block_map()?.origin(&locator.programs.sites, frame));
        Some(Fault::Panicked {
            message,
            origin,
            hits: self.hits(locator)?,
        })
    }
}

/// Each line of `report` is a fault, or a request if it starts with a tab.
fn note_outside_faults(report: &str, run: &mut Run, locator: &mut Locator) {
    let (requests, faults): (Vec<_>, Vec<_>) =
        report.lines().partition(|line| line.starts_with('\t'));
    let requests = requests.into_iter().filter_map(|line| {
        let mut parts = line[1..].splitn(3, '\t');
        Some((
            parts.next()?.parse().ok()?,
            parts.next()?.to_owned(),
            Value::from_debug(parts.next()?),
        ))
    });
    let is_missing = |fault: &&str| fault.starts_with(&Kind::MissingCall.to_string());
    // A case that ended early for a reason of its own had no chance to make its calls.
    if faults.iter().all(is_missing) && (run.fault.is_some() || faults.is_empty()) {
        return;
    }
    run.fault = Some(Fault::Outside {
        faults: faults
            .into_iter()
            .map(|fault| locator.text(fault))
            .collect(),
        requests: requests.collect(),
    });
}

fn operand_pairs(bytes: &[u8]) -> Box<[(u64, u64)]> {
    let (words, _) = bytes.as_chunks();
    let operands = words.iter().map(|word| u64::from_le_bytes(*word));
    operands.tuples().collect()
}
