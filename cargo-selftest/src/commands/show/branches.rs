//! The `branch` criterion, line by line. It takes a replay of the recorded calls.

use std::collections::BTreeMap;

use selftest_base::criteria::Criterion;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::feature::{Feature, Features};
use selftest_events::Coverage;
use selftest_host::probe::lines::has_code;
use selftest_synthesis::select::Pool;
use selftest_workflow::archive::Recording;
use selftest_workflow::project::Replay;

/// For each service that is `wanted`: the lines of its own code, by whether a test or a recorded call runs them.
pub fn coverage(
    mut replay: Replay,
    recordings: &[&Recording],
    wanted: &dyn Fn(&str) -> bool,
    covered: &Features,
) -> Result<Vec<Coverage>> {
    let mut pool = Pool::default();
    replay.screen(recordings, wanted, &mut pool)?;
    let reached: Features = pool
        .best()
        .iter()
        .flat_map(|scored| &scored.features)
        .copied()
        .collect();
    let blocks = replay.prover.probes[replay.position].blocks();
    let mut found = Vec::new();
    for (&position, service) in &replay.models.services {
        let mut lines: BTreeMap<usize, (bool, bool)> = BTreeMap::new();
        for block in blocks.iter().filter(|block| block.function == position) {
            let edge = Feature::Edge(block.site);
            for &number in &block.lines {
                let line = lines.entry(number).or_default();
                line.0 |= covered.contains(&edge);
                line.1 |= reached.contains(&edge);
            }
        }
        let source = files::read(&service.function.file)?;
        let mut coverage = Coverage::new(&service.function.id, Criterion::Branch);
        for (number, text) in (1..)
            .zip(source.lines())
            .take(service.function.last_line)
            .skip(service.function.line)
        {
            if let Some(&(is_covered, is_reached)) = lines.get(&number)
                && has_code(text)
            {
                let goal = format!("line {number}: `{}`", text.trim());
                coverage.add(goal, is_covered, is_reached);
            }
        }
        found.extend((!lines.is_empty()).then_some(coverage));
    }
    Ok(found)
}
