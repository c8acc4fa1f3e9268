//! Acquits the edits that a difference runs through and does not come from.

use selftest_base::exit::Result;
use selftest_cases::executor::Executor;
use selftest_cases::history::undo::Undos;
use selftest_host::probe::Probe;

use super::changes::Changes;
use super::groups::Found;

/// Runs each difference that has several edits on today's version, with one at a time taken back.
pub fn narrow(probe: &mut Probe, changes: &Changes, found: &mut [Found]) -> Result<()> {
    let mut open = Vec::from_iter(found.iter_mut().filter(|it| it.edits.len() > 1));
    if open.is_empty() {
        return Ok(());
    }
    let undos = Undos::of(&changes.sources, &changes.edits);
    let cases = Vec::from_iter(open.iter().map(|it| it.case.skeleton()));
    probe.prepare(&mut cases.iter())?;
    let runs = probe.undo_in_calls(&undos.all, &Vec::from_iter(&cases))?;
    for (found, undone) in open.iter_mut().zip(runs) {
        let idle = undone.without.iter().filter(|(_, run)| run.is_none());
        let left = &found.edits - &undos.idle(idle.map(|(at, _)| *at));
        // Of two edits that each suffice, neither makes a difference alone.
        if !left.is_empty() {
            found.edits = left;
        }
    }
    Ok(())
}
