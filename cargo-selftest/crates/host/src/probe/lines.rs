//! How often each line ran, from the counts of the blocks that have code of it.

use std::collections::BTreeMap;

use selftest_cases::executor::{Fault, Hit, Run, SiteId};
use selftest_cases::subject::Subject;

use super::sites::Block;

#[derive(Default)]
pub struct Counts(BTreeMap<SiteId, u64>);

impl Counts {
    pub fn add(&mut self, hits: &[Hit]) {
        for hit in hits {
            if let Hit::Edge { site, count } = hit {
                *self.0.entry(*site).or_default() += u64::from(*count);
            }
        }
    }

    pub fn add_run(&mut self, run: &Run) {
        (0..=run.steps.len()).for_each(|step| self.add(hits_of(run, step)));
    }

    /// The counts by the function's position in the index, then by line. A line counts as its busiest
    /// block,
    /// so the head of a loop has one more than its body. The instances of a generic function add up.
    pub fn lines(
        &self,
        subject: &Subject,
        blocks: &[Block],
    ) -> BTreeMap<usize, BTreeMap<usize, u64>> {
        let mut by_instance = BTreeMap::new();
        for block in blocks {
            let function = &subject.index.functions[block.function];
            let count = self.0.get(&block.site).copied().unwrap_or(0);
            let own = function.line..=function.last_line;
            for &line in block.lines.iter().filter(|line| own.contains(line)) {
                let most: &mut u64 = by_instance
                    .entry((block.function, line, block.body))
                    .or_default();
                *most = count.max(*most);
            }
        }
        let mut by_body = BTreeMap::<_, u64>::new();
        for ((function, line, (place, entry)), count) in by_instance {
            // An async function and its future start and end at the same place, and are no instances.
            let source = &subject.index.functions[function];
            let apart = (source.is_async && line == source.line).then_some(entry);
            *by_body.entry((function, line, (place, apart))).or_default() += count;
        }
        let mut lines = BTreeMap::<usize, BTreeMap<usize, u64>>::new();
        for ((function, line, _), count) in by_body {
            let most = lines.entry(function).or_default().entry(line).or_default();
            *most = count.max(*most);
        }
        lines
    }
}

/// What one step hit. This works for the step that panicked too.
pub fn hits_of(run: &Run, step: usize) -> &[Hit] {
    match (run.steps.get(step), &run.fault) {
        (Some(seen), _) => &seen.hits,
        (None, Some(Fault::Panicked { hits, .. })) if step == run.steps.len() => hits,
        _ => &[],
    }
}

/// The code at a closing brace drops values, also on the way of a panic, and says nothing of the line.
pub fn has_code(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
        && line.trim() != "} else {"
        && !line.trim_start().starts_with("//")
}
