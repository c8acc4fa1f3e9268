//! Shows the progress of work that runs on other threads, also where there is no terminal.

use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use selftest_events::Reporter;
use selftest_scenarios::generate::Progress;

/// The length of the progress bar.
const WHOLE: usize = 100;
/// A log has no bar, and gets a line after so long a silence.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

enum News {
    Begun(&'static str, String),
    Advanced(f64),
}

struct Messenger(Sender<News>);

impl Progress for Messenger {
    fn begin(&self, verb: &'static str, what: String) {
        _ = self.0.send(News::Begun(verb, what));
    }

    fn advance(&self, share: f64) {
        _ = self.0.send(News::Advanced(share));
    }
}

pub fn shown<T: Send>(reporter: &Reporter, work: impl FnOnce(&dyn Progress) -> T + Send) -> T {
    let (sender, all_news) = mpsc::channel();
    std::thread::scope(|scope| {
        let worker = scope.spawn(move || work(&Messenger(sender)));
        reporter.progress("Working", Some(WHOLE), |bar| {
            let (mut stage, mut last_line) = (("Working", String::new()), Instant::now());
            for news in all_news {
                match news {
                    News::Begun(verb, what) => {
                        reporter.status(verb, what.clone());
                        bar.set_prefix(verb);
                        bar.set_position(0);
                        (stage, last_line) = ((verb, what), Instant::now());
                    }
                    News::Advanced(share) => bar.set_position((share * WHOLE as f64) as u64),
                }
                if bar.is_hidden() && last_line.elapsed() > LONGEST_SILENCE {
                    reporter.status(stage.0, format!("{}: {}%", stage.1, bar.position()));
                    last_line = Instant::now();
                }
            }
        });
        worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
