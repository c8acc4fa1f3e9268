//! z3 on a thread of its own. That gives each exploration a fresh context, so that earlier ones do
//! not change its models, and an error in z3 ends only that thread.

use std::sync::RwLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use z3::ast::BV;
use z3::{Context, Params, SatResult, StatisticsValue, Tactic};

use super::formula::Formula;
use super::smt;

/// The limit is one for all the threads.
const MEGABYTES: &str = "1000";
/// About how many Boolean gates fit into that.
const MOST_GATES: usize = 1_500_000;
/// A query with more runs alone, so that the number of cores does not decide whether it has room.
const MOST_SHARING_GATES: usize = MOST_GATES / 16;
/// `rlimit` ends a query long before this, unless z3 is somewhere that does not count its work.
const LAST_RESORT: Duration = Duration::from_secs(30);
const STACK_BYTES: usize = 64 << 20;

/// The variables' values, `None` if there are none, or why that is not known.
pub type Reply = Result<Option<Vec<u128>>, &'static str>;

struct Query {
    script: String,
    widths: Vec<u32>,
    units: u32,
}

pub struct Z3Thread {
    queries: Sender<Query>,
    /// Each with the resource units that it took.
    replies: Receiver<(Reply, usize)>,
}

impl Z3Thread {
    pub fn start(seed: u64, deadline: Option<Instant>) -> Z3Thread {
        let (queries, inbox) = mpsc::channel::<Query>();
        let (outbox, replies) = mpsc::channel();
        // If it cannot start, the channels close, and `ask` says so.
        _ = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let mut counted = 0;
                for query in inbox {
                    let (reply, total) = answer(&query, seed as u32, deadline);
                    _ = outbox.send((reply, total.saturating_sub(counted)));
                    counted = counted.max(total);
                }
            });
        Z3Thread { queries, replies }
    }

    pub fn ask(&self, formula: &Formula, units: usize) -> (Reply, usize) {
        static MEMORY: RwLock<()> = RwLock::new(());
        let size = smt::size(formula);
        if size > MOST_GATES {
            return (Err("its condition is too large for the solver"), 0);
        }
        let is_large = size > MOST_SHARING_GATES;
        let _held = (
            is_large.then(|| MEMORY.write()),
            (!is_large).then(|| MEMORY.read()),
        );
        _ = self.queries.send(Query {
            script: smt::script(formula),
            widths: formula.variables.iter().map(|it| it.sort.width()).collect(),
            units: u32::try_from(units).unwrap_or(u32::MAX),
        });
        self.replies.recv().unwrap_or((Err("the solver failed"), 0))
    }
}

/// Also gives the resource units that the thread's context has used in all.
fn answer(query: &Query, seed: u32, deadline: Option<Instant>) -> (Reply, usize) {
    static LIMIT_MEMORY: std::sync::Once = std::sync::Once::new();
    LIMIT_MEMORY.call_once(|| z3::set_global_param("memory_max_size", MEGABYTES));
    let for_logic = |logic| z3::Solver::new_for_logic(logic).unwrap_or_default();
    if query.script.contains("to_fp") {
        return check(&for_logic("QF_FPBV"), query, query.units, seed, deadline);
    }
    // z3's own strategy multiplies sums out, which helps with algebra and hurts with checksums.
    match check(&for_logic("QF_BV"), query, query.units / 8, seed, deadline) {
        (Err(_), _) => check(&as_written(), query, query.units, seed, deadline),
        decided => decided,
    }
}

fn as_written() -> z3::Solver {
    let mut params = Params::new();
    params.set_bool("flat", false);
    let simplify = Tactic::new("simplify").with(&params);
    simplify
        .and_then(&Tactic::new("bit-blast"))
        .and_then(&Tactic::new("sat"))
        .solver()
}

fn check(
    solver: &z3::Solver,
    query: &Query,
    units: u32,
    seed: u32,
    deadline: Option<Instant>,
) -> (Reply, usize) {
    let mut params = Params::new();
    params.set_u32("rlimit", units.max(1));
    params.set_u32("random_seed", seed);
    // Ctrl-C is the command's to handle.
    params.set_bool("ctrl_c", false);
    solver.set_params(&params);
    solver.from_string(query.script.as_str());
    let limit = deadline.map_or(LAST_RESORT, |deadline| {
        deadline
            .saturating_duration_since(Instant::now())
            .min(LAST_RESORT)
    });
    let reply = match watched(limit, || solver.check()) {
        SatResult::Unsat => Ok(None),
        SatResult::Unknown => Err("the solver reached its limit"),
        SatResult::Sat => values(solver, &query.widths)
            .map(Some)
            .ok_or("the solver gave no model"),
    };
    let units = match solver.get_statistics().value("rlimit count") {
        Some(StatisticsValue::UInt(units)) => units as usize,
        Some(StatisticsValue::Double(units)) => units as usize,
        None => 0,
    };
    (reply, units)
}

fn watched(limit: Duration, check: impl FnOnce() -> SatResult) -> SatResult {
    let context = Context::thread_local();
    let handle = context.handle();
    thread::scope(|scope| {
        let (done, waiting) = mpsc::channel::<()>();
        scope.spawn(move || {
            // An interrupt that comes before the check starts is lost, so it is repeated.
            let mut wait = limit;
            while waiting.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                handle.interrupt();
                wait = Duration::from_millis(50);
            }
        });
        let result = check();
        drop(done);
        result
    })
}

fn values(solver: &z3::Solver, widths: &[u32]) -> Option<Vec<u128>> {
    let model = solver.get_model()?;
    let value = |(at, &width): (usize, &u32)| {
        let variable = BV::new_const(format!("v{at}"), width);
        let part = |high, low| {
            Some(u128::from(
                model.eval(&variable.extract(high, low), true)?.as_u64()?,
            ))
        };
        let high = if width > 64 { part(width - 1, 64)? } else { 0 };
        Some(high << 64 | part(width.min(64) - 1, 0)?)
    };
    widths.iter().enumerate().map(value).collect()
}
