//! What follows `--selftest` on the command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::{Error, Options};
use crate::schedule::{prior, seconds};

pub(super) const HELP: &str = "\
Run the tests that are embedded in this program

Usage: PROGRAM --selftest [OPTIONS] [FILTER]

Arguments:
  [FILTER]  Run only the cases whose name contains this

Options:
      --live                     Send read-only calls to the real providers, and check their answers
      --exclusive                Nobody else uses this system: hold nothing back for their sake
      --stop-at-first            End a case at its first mismatch
      --category <NAME>          Run only the cases in this category
      --changed <COMPONENT>      Run only the suites of this component and of its callers
      --prior <NAME=CHANCE>      Expect this crate, component or service to be faulty with this chance
      --fail-fast                Start no case after the first that fails
      --max-tests <N>            Run at most this many cases, the likeliest to fail first
      --budget <SECONDS>         Start no case after this long
      --jobs <N>                 Run this many cases at once [default: 1]
      --timeout <SECONDS>        Give up on a case after this long [default: 60]
      --junit <FILE>             Also write the results as JUnit XML
      --message-format <FORMAT>  `json` prints one event a line on stdout [default: human]
      --list                     List the cases, and run none
  -h, --help                     Print this

Exit status: 0 all is well, 1 a case failed, 2 wrong usage, 3 could not run, 4 undecided";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Arguments {
    pub options: Options,
    pub junit: Option<PathBuf>,
    pub json: bool,
    pub list: bool,
    pub help: bool,
}

fn wrong(cause: String) -> Error {
    Error::usage(cause, "see `--selftest --help`")
}

impl Arguments {
    /// Reads on after a mistake, so that it is reported in the format that was asked for.
    pub fn parse(words: Vec<OsString>) -> (Arguments, Result<(), Error>) {
        let (mut arguments, mut outcome) = (Arguments::default(), Ok(()));
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let is_value = |next: &OsString| !next.as_encoded_bytes().starts_with(b"--");
            outcome = outcome
                .and(text(word).and_then(|word| arguments.take(&word, || words.next_if(is_value))));
        }
        (arguments, outcome)
    }

    fn take(&mut self, word: &str, next: impl FnOnce() -> Option<OsString>) -> Result<(), Error> {
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(OsString::from(value))),
            None => (word, None),
        };
        let value = || {
            let value = attached.or_else(next).filter(|value| !value.is_empty());
            value.ok_or_else(|| wrong(format!("`{flag}` needs a value")))
        };
        let options = &mut self.options;
        match (word, flag) {
            ("--live", _) => options.mode.live = true,
            ("--exclusive", _) => options.mode.exclusive = true,
            ("--stop-at-first", _) => options.mode.stop_at_first = true,
            ("--fail-fast", _) => options.limits.fail_fast = true,
            (_, "--max-tests") => options.limits.max_tests = Some(count(flag, &text(value()?)?)?),
            (_, "--jobs") => options.limits.jobs = count(flag, &text(value()?)?)?,
            (_, "--budget") => options.limits.budget = Some(duration(flag, &text(value()?)?)?),
            (_, "--prior") => options.priors.push(prior(&text(value()?)?).map_err(wrong)?),
            ("--list", _) => self.list = true,
            ("--help" | "-h", _) => self.help = true,
            (_, "--category") => options.category = Some(text(value()?)?),
            (_, "--changed") => options.changed.push(text(value()?)?),
            (_, "--timeout") => options.timeout = duration(flag, &text(value()?)?)?,
            (_, "--junit") => self.junit = Some(value()?.into()),
            (_, "--message-format") => match text(value()?)?.as_str() {
                format @ ("human" | "json") => self.json = format == "json",
                other => {
                    return Err(wrong(format!(
                        "`--message-format` is `human` or `json`, and not `{other}`"
                    )));
                }
            },
            _ if word.starts_with('-') || options.filter.is_some() => {
                return Err(wrong(format!("unexpected argument `{word}`")));
            }
            _ => options.filter = Some(word.to_owned()),
        }
        Ok(())
    }
}

fn text(word: OsString) -> Result<String, Error> {
    word.into_string()
        .map_err(|word| wrong(format!("`{}` is not UTF-8", word.display())))
}

fn count(flag: &str, text: &str) -> Result<NonZeroUsize, Error> {
    text.parse().map_err(|_| {
        wrong(format!(
            "`{flag}` is a whole number above 0, and not `{text}`"
        ))
    })
}

fn duration(flag: &str, text: &str) -> Result<Duration, Error> {
    seconds(text).map_err(|why| wrong(format!("`{flag}`: {why}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> (Arguments, Result<(), Error>) {
        Arguments::parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn a_value_may_be_attached_or_follow() {
        let (arguments, outcome) = parse("cart --changed=A --changed B --timeout 0.5 --live");
        assert_eq!(outcome, Ok(()));
        let Options {
            filter,
            changed,
            timeout,
            mode,
            ..
        } = arguments.options;
        assert_eq!(filter.as_deref(), Some("cart"));
        assert_eq!(changed, ["A", "B"]);
        assert_eq!(timeout, Duration::from_millis(500));
        assert!(mode.live && !mode.exclusive);
    }

    #[test]
    fn a_mistake_is_named_and_the_format_still_read() {
        for (line, cause) in [
            ("--live=false", "unexpected argument `--live=false`"),
            ("one two", "unexpected argument `two`"),
            ("--junit", "`--junit` needs a value"),
            ("--timeout -1", "not `-1`"),
            ("--max-tests 0", "`--max-tests` is a whole number above 0"),
            (
                "--budget soon",
                "`--budget`: it must be a number of seconds",
            ),
            ("--prior Cart", "`NAME=CHANCE`"),
            ("--prior Cart=30", "between 0 and 1"),
            ("--timeout 0", "not `0`"),
            ("--timeout inf", "not `inf`"),
            ("--message-format xml", "not `xml`"),
        ] {
            let (arguments, outcome) = parse(&format!("{line} --message-format json"));
            let error = outcome.unwrap_err();
            assert!(error.cause.contains(cause), "{error}");
            assert!(error.status == 2 && arguments.json && !arguments.options.mode.live);
        }
    }
}
