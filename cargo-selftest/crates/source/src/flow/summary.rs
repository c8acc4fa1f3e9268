//! Which services a helper can reach, in no order: what is left when it cannot be followed.

use std::collections::BTreeSet;
use std::rc::Rc;

use selftest_base::ty::Ty;

use super::graph::{Mark, Services};
use super::lookup::Program;
use super::types::bounds;
use super::walker::Walker;

#[derive(Default)]
pub struct Summary {
    pub services: Services,
    helpers: BTreeSet<usize>,
    /// It runs code that its caller gives it, or that of another crate.
    pub has_doubts: bool,
}

impl Program<'_> {
    /// The summary of the function together with all the helpers that it leads to.
    pub fn reach(&self, function: usize) -> Rc<Summary> {
        if let Some(known) = self.reaches.borrow().get(&function) {
            return Rc::clone(known);
        }
        let (mut total, mut pending) = (Summary::default(), vec![function]);
        while let Some(function) = pending.pop() {
            if total.helpers.insert(function) {
                let own = self.summary(function);
                total.services.extend(&own.services);
                total.has_doubts |= own.has_doubts;
                pending.extend(&own.helpers);
            }
        }
        let mut known = self.reaches.borrow_mut();
        Rc::clone(known.entry(function).or_insert(Rc::new(total)))
    }

    /// The services that run when an iterator chain that the crate hands out is pulled.
    pub fn called_by_returned_iterators(&self) -> Services {
        if let Some(known) = &*self.lazily_called.borrow() {
            return known.clone();
        }
        // Those chains may start from a caller's iterator themselves.
        self.lazily_called.replace(Some(Services::new()));
        let is_iterator = |ty: &Ty| {
            bounds(ty)
                .iter()
                .any(|bound| bound.name().ends_with("Iterator"))
        };
        let mut services = Services::new();
        for (position, function) in self.index.functions.iter().enumerate() {
            if function.result.any(&is_iterator) {
                let mut walker = Walker::new(self);
                let returned = walker.start(position);
                services.extend(walker.aside(|walker| walker.release(&[returned], "")).0);
            }
        }
        self.lazily_called.replace(Some(services.clone()));
        services
    }

    fn summary(&self, function: usize) -> Rc<Summary> {
        if let Some(known) = self.summaries.borrow().get(&function) {
            return Rc::clone(known);
        }
        let mut walker = Walker::new(self);
        walker.unfollowed = Some(BTreeSet::new());
        let returned = walker.start(function);
        walker.release(&[returned], "its caller");
        walker.run_escaped();
        let services = if walker.budget.is_exhausted {
            let all = 0..self.index.functions.len();
            all.filter(|&found| self.is_service(found)).collect()
        } else {
            walker.graph.services_since(Mark::default())
        };
        let summary = Rc::new(Summary {
            services,
            helpers: walker.unfollowed.unwrap_or_default(),
            has_doubts: !walker.doubts.is_empty(),
        });
        let mut known = self.summaries.borrow_mut();
        Rc::clone(known.entry(function).or_insert(summary))
    }
}

impl Walker<'_> {
    /// Allows all that the function can reach. `reason` goes after its name in the doubt.
    pub fn summarize(&mut self, function: usize, reason: &str) {
        let reach = self.program.reach(function);
        if reach.has_doubts || !reach.services.is_empty() {
            let id = &self.program.function(function).id;
            self.doubt(format!("`{id}` {reason}"));
        }
        self.graph.star(&reach.services);
    }
}
