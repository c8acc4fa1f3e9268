//! Lets a fixture remove what it has made, once its case is over.

/// Runs `work` when the current case has ended, also if that failed. The last one given runs first.
///
/// It runs on this thread, after the case's values have been dropped. Outside a case, it runs when the
/// thread ends. If it panics, the case fails.
#[cfg(feature = "instrumented")]
pub fn tear_down(work: impl FnOnce() + 'static) {
    due::DUE.with_borrow_mut(|due| due.0.push(Box::new(work)));
}

/// Without hooks no case runs, so this does nothing.
#[cfg(not(feature = "instrumented"))]
pub fn tear_down(_work: impl FnOnce() + 'static) {}

#[cfg(feature = "instrumented")]
pub(crate) mod due {
    use std::cell::RefCell;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    #[derive(Default)]
    pub(super) struct Due(pub Vec<Box<dyn FnOnce()>>);

    thread_local!(pub(super) static DUE: RefCell<Due> = RefCell::default());

    impl Due {
        /// Returns whether none panicked.
        fn run(&mut self) -> bool {
            let results = self
                .0
                .drain(..)
                .rev()
                .map(|work| catch_unwind(AssertUnwindSafe(work)));
            results.filter(Result::is_err).count() == 0
        }
    }

    impl Drop for Due {
        fn drop(&mut self) {
            self.run();
        }
    }

    /// Does all that is due on this thread, and returns whether that went well.
    pub fn run() -> bool {
        DUE.take().run()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use super::tear_down;
    use crate::arbiter::Ending;
    use crate::case::trial::observe;

    #[test]
    fn it_follows_a_case_that_fails_and_can_fail_one() {
        let done = Rc::new(RefCell::new(Vec::new()));
        observe(None, || {
            for number in [1, 2] {
                let done = Rc::clone(&done);
                tear_down(move || done.borrow_mut().push(number));
            }
            panic!("the case fails");
        });
        assert_eq!(*done.borrow(), [2, 1]);
        let evidence = observe(None, || {
            tear_down(|| panic!("the database is gone"));
            Ending::Completed
        });
        assert!(matches!(evidence.ending, Ending::Failed(_)));
    }
}
