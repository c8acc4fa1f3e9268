//! The arbiter, and the forms that its findings take.

use std::time::Duration;

use selftest::arbiter::{Ending, Evidence};
use selftest::recording::Site;
use selftest::report::{CaseReport, Report};
use selftest::verdict::Verdict::{Error, Fail, Inconclusive, Pass};
use selftest::verdict::{Kind, Local, Mode, Side, Verdict};
use selftest::visit::Visit;
use selftest::wire::Ticket;

const AWKWARD: &str = "a\tb\n%n \"<&>\" \\ \u{1b}[0m\0é";

fn local(verdict: Verdict, kind: Kind) -> Local {
    Local {
        verdict,
        side: Side::Provider,
        kind,
        party: "catalogue".to_owned(),
        message: "`cents` differs".to_owned(),
    }
}

fn failed(why: &str) -> Ending {
    Ending::Failed(why.to_owned())
}

fn report(cases: impl IntoIterator<Item = (Ending, Vec<Local>)>) -> Report {
    let case = |(ending, locals)| CaseReport {
        name: "shop::cart::adds".to_owned(),
        evidence: Evidence {
            locals,
            ..Evidence::from(ending)
        },
        duration: Duration::from_millis(2),
    };
    Report {
        cases: cases.into_iter().map(case).collect(),
        ..Report::default()
    }
}

#[test]
fn the_ending_and_the_worst_local_verdict_decide() {
    let wrong = local(Fail, Kind::WrongAnswer);
    let down = local(Error, Kind::Unreachable);
    let unfit = local(Inconclusive, Kind::UnfitState);
    let held_call = local(Pass, Kind::HeldBack);
    let shared = local(Pass, Kind::NeedsExclusive);
    for (ending, locals, verdict) in [
        (Ending::Completed, vec![], Some(Pass)),
        (Ending::Completed, vec![&held_call], Some(Pass)),
        (Ending::Completed, vec![&down], Some(Error)),
        (Ending::Completed, vec![&down, &wrong], Some(Fail)),
        (failed("1 != 2"), vec![&held_call], Some(Fail)),
        (failed("1 != 2"), vec![&down], Some(Error)),
        (failed("1 != 2"), vec![&unfit], Some(Inconclusive)),
        (Ending::Stopped, vec![&unfit], Some(Inconclusive)),
        (Ending::Stopped, vec![&shared], None),
        (Ending::Stopped, vec![&wrong, &shared], Some(Fail)),
        (Ending::TimedOut, vec![], Some(Error)),
        (Ending::Aborted(String::new()), vec![&wrong], Some(Fail)),
        (Ending::Ignored, vec![], Some(Inconclusive)),
        (Ending::HeldBack(String::new()), vec![], None),
    ] {
        let evidence = Evidence {
            locals: locals.into_iter().cloned().collect(),
            ..Evidence::from(ending)
        };
        assert_eq!(evidence.verdict(), verdict, "{evidence:?}");
    }
}

#[test]
fn a_case_that_is_held_back_leaves_the_exit_status_alone() {
    let status = |endings: &[Ending]| {
        report(endings.iter().map(|ending| (ending.clone(), vec![]))).exit_status()
    };
    let held = Ending::HeldBack("by hand".to_owned());
    assert_eq!(status(&[Ending::Completed, held.clone()]), 0);
    assert_eq!(status(&[Ending::Ignored, held]), 4);
    assert_eq!(status(&[Ending::Ignored, Ending::TimedOut]), 1);
}

#[test]
fn a_report_ends_with_who_is_blamed() {
    let wrong = local(Fail, Kind::WrongAnswer);
    let consumer = Local {
        side: Side::Consumer,
        party: "Cart::add".to_owned(),
        ..local(Fail, Kind::ExtraCall)
    };
    let report = report([
        (
            Ending::Completed,
            vec![consumer, wrong.clone(), wrong.clone()],
        ),
        (Ending::Completed, vec![wrong]),
        (
            Ending::Completed,
            vec![local(Pass, Kind::Confirmed), local(Pass, Kind::HeldBack)],
        ),
    ]);
    let text = report.to_string();
    assert_eq!(
        text.lines()
            .rev()
            .take(3)
            .map(str::trim)
            .collect::<Vec<_>>(),
        [
            "Blamed consumer Cart::add: extra call, in 1 case",
            "Blamed provider catalogue: wrong answer, in 2 cases",
            "Finished 1 passed, 2 failed; live calls: 1 confirmed, 1 held back",
        ]
    );
    assert!(
        report.cases[2]
            .to_string()
            .contains("held back (provider catalogue)")
    );
}

#[test]
fn evidence_and_tickets_cross_between_processes_whole() {
    let locals = vec![Local {
        message: AWKWARD.to_owned(),
        ..local(Fail, Kind::HiddenSideEffect)
    }];
    let evidence = Evidence {
        ending: failed(AWKWARD),
        locals,
        visits: vec![Visit {
            site: Site {
                package: "shop".to_owned(),
                module: "shop::cart".to_owned(),
                file: AWKWARD.to_owned(),
                line: 7,
                owner: Some("Cart".to_owned()),
                trait_name: None,
                function: "add".to_owned(),
                is_external: true,
            },
            component: "Cart".to_owned(),
            provider: Some(AWKWARD.to_owned()),
            callers: vec![None, Some(0)],
            is_last: true,
            panicked: false,
            answer: Some(Verdict::Fail),
            clue: None,
        }],
    };
    let line = evidence.encode();
    assert_eq!(line.matches('\n').count(), 1);
    assert_eq!(Evidence::decode(&line), Some(evidence));
    assert_eq!(Evidence::decode(line.trim_end()), None);

    let ticket = Ticket {
        mode: Mode {
            live: true,
            ..Mode::default()
        },
        path: "/a:b/c".into(),
    };
    assert_eq!(Ticket::parse(ticket.argument().as_ref()), Some(ticket));
    assert_eq!(Ticket::parse("--live".as_ref()), None);
}

#[test]
fn text_stays_text_in_json_and_junit() {
    let report = report([
        (failed(AWKWARD), vec![]),
        (Ending::HeldBack("by hand".to_owned()), vec![]),
    ]);
    assert_eq!(
        report.cases[0].json(),
        r#"{"type":"verdict","test":"shop::cart::adds","verdict":"fail","output":"a\u0009b\n%n \"<&>\" \\ \u001b[0m\u0000é","locals":[],"ran":[],"version":1}"#
    );
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new/junit.xml");
    report.write_junit(&path).unwrap();
    assert_eq!(
        std::fs::read_dir(path.parent().unwrap()).unwrap().count(),
        1
    );
    let xml = std::fs::read_to_string(path).unwrap();
    for part in [
        r#"tests="2" failures="1" errors="0" skipped="1""#,
        r#"<testcase classname="shop::cart" name="adds" time="0.002"><failure message="a&#9;b">"#,
        r"%n &quot;&lt;&amp;&gt;&quot; \ \u{1b}[0m\u{0}é</failure>",
        r#"<skipped message="held back: by hand">"#,
    ] {
        assert!(xml.contains(part), "`{part}` is not in:\n{xml}");
    }
}
