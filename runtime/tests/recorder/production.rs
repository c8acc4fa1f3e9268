//! Recording in production: sampling, budgets, rotation, the switch, and faults.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;
use std::{env, thread};

use selftest::recording::spool::Spool;
use selftest::recording::{Call, DIR_VAR, POLICY_VAR, PRODUCTION_VAR, Policy, Reader};
use selftest::value::Value;
use serde::Serialize;
use tempfile::TempDir;

use crate::futures::{pause, poll_once};
use crate::harness::{object, policy, spawn};

struct Run {
    scratch: TempDir,
    output: Output,
}

fn run(settings: &str, scenario: fn()) -> Run {
    let mut scratch = None;
    let output = spawn(scenario, |child| {
        let dir = scratch.insert(TempDir::new().unwrap()).path();
        let mirrored = ["Parcel", "Size", "Liar", "Buyer", "Ticket"]
            .map(str::to_owned)
            .into();
        fs::write(
            dir.join("policy"),
            Policy {
                mirrored,
                ..policy()
            }
            .encode(),
        )
        .unwrap();
        child
            .env(DIR_VAR, dir.join("calls"))
            .env(POLICY_VAR, dir.join("policy"))
            .env(PRODUCTION_VAR, settings);
    });
    Run {
        scratch: scratch.unwrap(),
        output,
    }
}

fn own_directory() -> PathBuf {
    env::var_os(DIR_VAR).unwrap().into()
}

fn files_in(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    Vec::from_iter(BTreeSet::from_iter(entries.map(|entry| entry.path())))
}

fn wait_until(is_so: impl Fn() -> bool) {
    (0..6000)
        .take_while(|_| !is_so())
        .for_each(|_| thread::sleep(Duration::from_millis(10)));
    assert!(is_so());
}

fn has_written(function: &str) -> bool {
    let read = |path| {
        Reader::new(&fs::read(path).ok()?[..])
            .ok()?
            .flatten()
            .find(|call| call.signature.site.function == function)
    };
    files_in(&own_directory())
        .into_iter()
        .any(|path| read(path).is_some())
}

impl Run {
    fn directory(&self) -> PathBuf {
        self.scratch.path().join("calls")
    }

    fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into_owned()
    }

    /// The calls, and how many behaviours were dropped. Every file must be finished and whole.
    fn read(&self) -> (Vec<Call>, u64) {
        let (mut calls, mut dropped) = (Vec::new(), 0);
        for path in files_in(&self.directory()) {
            assert_eq!(path.extension().unwrap(), "rec");
            let bytes = fs::read(path).unwrap();
            let mut reader = Reader::new(&bytes[..]).unwrap();
            calls.extend(reader.by_ref().map(Result::unwrap));
            dropped += reader.dropped();
        }
        (calls, dropped)
    }

    /// The number of each `order`, which must have both its lines, and how many were dropped.
    fn orders(&self) -> (Vec<i128>, u64) {
        assert!(self.output.status.success(), "{}", self.stderr());
        let (mut calls, dropped) = self.read();
        calls.retain(|call| call.signature.site.function != "mark");
        let number = |behaviour: &[Call]| match (behaviour, &behaviour[2].args[0]) {
            ([one, other, order], Value::Int(number))
                if [one.parent, other.parent] == [Some(order.start); 2] =>
            {
                *number
            }
            _ => panic!("{behaviour:?} is not whole"),
        };
        (calls.chunks(3).map(number).collect(), dropped)
    }

    fn has_on_disk(&self, text: &str) -> bool {
        let has = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text);
        files_in(&self.directory()).into_iter().any(has)
    }
}

#[selftest::service]
fn line(_note: &str) {}

#[selftest::service]
fn order(_number: u32, note: &str) {
    line(note);
    line(note);
}

#[selftest::service]
fn mark() {}

#[test]
fn a_sample_is_of_whole_behaviours_and_has_the_first_calls() {
    let (orders, dropped) = run("sample=10%,cpu=100%", || {
        (0..10_000).for_each(|number| order(number, ""))
    })
    .orders();
    assert!((800..1250).contains(&orders.len()), "{}", orders.len());
    assert_eq!((&orders[..16], dropped), (&Vec::from_iter(0..16)[..], 0));
}

#[test]
fn what_the_time_budget_leaves_out_is_counted() {
    let (orders, dropped) = run("cpu=0.1%", || {
        (0..20_000).for_each(|number| order(number, ""))
    })
    .orders();
    assert!(dropped > 10_000);
    assert_eq!(orders.len() as u64 + dropped, 20_000);
}

#[test]
fn a_busy_service_leaves_time_to_a_rare_one() {
    let (calls, dropped) = run("cpu=1%", || {
        for number in 0..200_000 {
            order(number, "");
            if number % 5_000 == 0 {
                mark();
            }
        }
    })
    .read();
    let marks = calls
        .iter()
        .filter(|call| call.signature.site.function == "mark");
    assert!(dropped > 100_000, "{dropped}");
    // The first 16 are recorded anyway, and a thread that is put aside may lose a few.
    assert!(marks.count() > 26);
}

#[test]
fn a_future_that_is_left_out_hides_its_own_calls_and_no_others() {
    #[selftest::service]
    async fn wait() {
        loop {
            line("left out");
            pause().await;
        }
    }
    #[selftest::service]
    fn around(_number: u32, work: impl FnOnce()) {
        line("");
        work();
        line("");
    }
    let recorded = run("cpu=100%", || {
        selftest::set_recording(false);
        let mut waiting = Vec::from_iter((0..20).map(|_| Box::pin(wait())));
        for future in &mut waiting {
            poll_once(future.as_mut());
        }
        selftest::set_recording(true);
        order(0, "");
        poll_once(waiting[19].as_mut());
        order(1, "");
        around(2, || poll_once(waiting[19].as_mut()));
        poll_once(waiting[19].as_mut());
        around(3, || drop(waiting));
        order(4, "");
    });
    assert_eq!(recorded.orders(), (Vec::from_iter(0..5), 0));
}

#[test]
fn threads_are_merged_in_the_order_in_which_they_handed_over() {
    let recorded = run("cpu=100%", || {
        (0..200).for_each(|number| thread::spawn(move || order(number, "")).join().unwrap());
    });
    assert_eq!(recorded.orders(), (Vec::from_iter(0..200), 0));
    let starts = BTreeSet::from_iter(recorded.read().0.iter().map(|call| call.start));
    assert_eq!(starts.len(), 600);
}

#[test]
fn a_stalled_disk_stalls_no_call_and_memory_stays_bounded() {
    let (orders, dropped) = run("cpu=100%,memory=1MB", || {
        fs::create_dir_all(own_directory()).unwrap();
        let stall = Spool::enter(&own_directory()).unwrap();
        (0..20_000).for_each(|number| order(number, &"x".repeat(100)));
        assert!(selftest::dropped_behaviours() > 19_000);
        drop(stall);
    })
    .orders();
    assert_eq!(orders.len() as u64 + dropped, 20_000);
}

#[test]
fn the_oldest_segments_give_way_to_the_cap_and_other_files_stay() {
    let recorded = run("cpu=100%,disk=1MB,memory=400MB", || {
        fs::create_dir_all(own_directory()).unwrap();
        fs::write(own_directory().join("mine.1.rec"), "").unwrap();
        (0..3_000).for_each(|number| order(number, &"x".repeat(300)));
    });
    fs::remove_file(recorded.directory().join("mine.1.rec")).unwrap();
    let bytes: u64 = files_in(&recorded.directory())
        .iter()
        .map(|path| path.metadata().unwrap().len())
        .sum();
    assert!((800_000..=1_000_000).contains(&bytes), "{bytes}");
    let (orders, _) = recorded.orders();
    assert_eq!(orders, Vec::from_iter(orders[0]..3_000));
}

#[test]
fn a_segment_is_finished_on_time() {
    let recorded = run("rotate=100ms", || {
        order(1, "");
        wait_until(|| {
            files_in(&own_directory())
                .iter()
                .any(|path| path.extension().unwrap() == "rec")
        });
        order(2, "");
    });
    assert_eq!(
        (recorded.orders().0, files_in(&recorded.directory()).len()),
        (vec![1, 2], 2)
    );
}

#[test]
fn the_program_and_a_file_can_each_pause_it() {
    let recorded = run("cpu=100%", || {
        fs::create_dir_all(own_directory()).unwrap();
        File::create(own_directory().join("paused")).unwrap();
        order(1, "");
        fs::remove_file(own_directory().join("paused")).unwrap();
        wait_until(|| {
            mark();
            has_written("mark")
        });
        order(2, "");
        selftest::set_recording(false);
        order(3, "");
        selftest::set_recording(true);
        order(4, "");
    });
    assert_eq!(recorded.orders(), (vec![2, 4], 0));
}

#[test]
fn a_killed_process_leaves_what_had_ended_and_the_next_finishes_it() {
    let recorded = run("on", || {
        order(1, "");
        wait_until(|| has_written("order"));
        _ = std::process::Command::new("kill")
            .args(["-9", &std::process::id().to_string()])
            .status();
    });
    assert_eq!(recorded.output.status.code(), None);
    assert_eq!(
        Spool::enter(&recorded.directory()).unwrap().finished.len(),
        1
    );
    assert_eq!(recorded.read().0.len(), 3);
}

#[test]
fn a_directory_that_cannot_be_written_costs_one_warning_and_is_tried_again() {
    let recorded = run("cpu=100%", || {
        fs::write(own_directory(), "in the way").unwrap();
        order(1, "");
        wait_until(|| selftest::dropped_behaviours() == 1);
        fs::remove_file(own_directory()).unwrap();
        wait_until(|| {
            mark();
            has_written("mark")
        });
        order(2, "");
    });
    let (orders, dropped) = recorded.orders();
    assert!(orders == [2] && dropped >= 1);
    assert_eq!(recorded.stderr().matches("cannot record into").count(), 1);
}

#[test]
fn a_mistake_in_the_settings_records_nothing_and_says_why() {
    let recorded = run("sample=10", || order(1, ""));
    assert_eq!(recorded.orders(), (vec![], 0));
    assert!(
        recorded
            .stderr()
            .contains("`sample` is `10`, and must be a share")
    );
}

#[derive(Clone, Debug, Serialize)]
enum Size {
    Small,
    Weighed(f64),
    Pair(i8, char),
    Boxed { r#type: Option<Box<Size>> },
}

#[derive(Debug, Serialize)]
struct Parcel {
    label: String,
    sizes: Vec<(u64, Size)>,
}

/// The policy is out of date about it.
#[derive(Debug, Serialize)]
struct Liar {
    #[serde(rename = "n")]
    number: u8,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Note(String, Vec<char>);

#[selftest::service]
fn send(_parcel: &Parcel, _liar: Liar, _notes: BTreeSet<Note>) {}

fn send_label(label: &str) {
    let sizes = [
        Size::Small,
        Size::Weighed(2.5),
        Size::Pair(-1, 'é'),
        Size::Boxed {
            r#type: Some(Box::new(Size::Boxed { r#type: None })),
        },
    ];
    let notes = [
        Note(label.to_owned(), vec![]),
        Note("z".to_owned(), label.chars().collect()),
    ];
    send(
        &Parcel {
            label: label.to_owned(),
            sizes: (0..).zip(sizes).collect(),
        },
        Liar { number: 1 },
        notes.into(),
    );
}

#[test]
fn a_packed_object_reads_back_as_any_other() {
    let scenario = || {
        ["first", "a \"b\"\n", "", &"long".repeat(2000)]
            .into_iter()
            .for_each(send_label)
    };
    let seen = |calls: Vec<Call>| {
        let each = calls.iter().flat_map(|call| &call.args);
        Vec::from_iter(each.map(|arg| {
            (
                arg.to_string(),
                object(arg).type_name.clone(),
                object(arg).serialized.clone(),
            )
        }))
    };
    let packed = run("cpu=100%", scenario);
    assert!(packed.has_on_disk("Note(\"first\", [])"));
    assert_eq!(seen(packed.read().0), seen(run("", scenario).read().0));
}

#[test]
fn a_secret_of_a_call_that_was_left_out_is_kept_out_of_the_others() {
    #[derive(Debug)]
    struct Session {
        #[expect(dead_code)]
        auth_token: String,
    }
    #[selftest::service]
    fn log_in(number: u32) -> Session {
        Session {
            auth_token: format!("open-sesame-{number}"),
        }
    }
    #[selftest::service]
    fn visit(number: u32) {
        log_in(number);
    }
    let recorded = run("sample=0", || {
        send_label("first");
        send_label("open-sesame-20");
        wait_until(|| has_written("send"));
        (0..40).for_each(|number| _ = log_in(number));
        (40..60).for_each(visit);
        send_label("open-sesame-30");
        send_label("open-sesame-59");
        order(1, "postgres://app:hunter22@db");
    });
    assert_eq!(recorded.read().0.len(), 4 + 16 + 2 * 16 + 3);
    assert!(
        !recorded.has_on_disk("sesame")
            && !recorded.has_on_disk("hunter22")
            && !recorded.has_on_disk("'s', 'e', 's'")
    );
}

#[test]
fn personal_data_is_replaced_in_objects_that_would_be_packed() {
    #[derive(Debug, Serialize)]
    struct Buyer {
        name: &'static str,
        note: &'static str,
    }
    #[derive(Debug)]
    #[expect(dead_code)]
    struct Visit {
        from: std::net::IpAddr,
    }
    #[selftest::service]
    fn buy(_it: Buyer, _visit: Visit) {}
    let recorded = run("cpu=100%", || {
        for (name, note, from) in [
            ("guest", "teapot", "127.0.0.1"),
            ("Grace Hopper", "teapot", "127.0.0.1"),
            ("guest", "ask Alan Turing", "127.0.0.1"),
            ("guest", "mail grace@navy.test", "127.0.0.1"),
            ("guest", "call +44 20 7946 0958", "203.0.113.77"),
        ] {
            let from = from.parse().unwrap();
            buy(Buyer { name, note }, Visit { from });
        }
    });
    assert_eq!(recorded.read().0.len(), 5);
    for personal in [
        "Turing", "Grace", "Hopper", "grace", "navy", "7946", "113.77",
    ] {
        assert!(!recorded.has_on_disk(personal), "{personal}");
    }
    assert!(recorded.has_on_disk("teapot") && recorded.has_on_disk("guest"));
}

#[test]
fn a_packed_object_loses_a_secret_that_is_known_before_or_only_during_its_call() {
    #[derive(Debug, Serialize)]
    struct Ticket {
        note: &'static str,
        number: u32,
    }
    #[selftest::service]
    fn unlock(_password: &str, _pin: u32) {}
    #[selftest::service]
    fn file(ticket: &Ticket, is_secret: bool) {
        if is_secret {
            unlock(ticket.note, ticket.number);
        }
    }
    let recorded = run("cpu=100%", || {
        let file = |note, number, is_secret| file(&Ticket { note, number }, is_secret);
        file("plain", 1, false);
        file("hush-hush", 734_291, true);
        // No later rewrite may hide a miss.
        thread::sleep(Duration::from_millis(300));
        file("a hush-hush", 1, false);
        file("plain", 734_291, false);
    });
    let shown = format!("{:?}", recorded.read().0);
    assert!(
        !shown.contains("hush") && !shown.contains("Int(734291)"),
        "{shown}"
    );
}

#[test]
fn a_secret_that_is_learned_late_is_taken_out_of_the_finished_files() {
    #[selftest::service]
    fn note(_text: &str, _number: u32, _letters: Vec<char>) {}
    #[selftest::service]
    fn unlock(_password: &str, _pin: u32, _passphrase: &str) {}
    let recorded = run("rotate=100ms", || {
        let notes = [("hush-a", 0, ""), ("", 734_291, ""), ("", 0, "hush-b")];
        for (count, (text, number, letters)) in (1..).zip(notes) {
            note(text, number, letters.chars().collect());
            wait_until(|| {
                Spool::enter(&own_directory()).is_ok_and(|spool| spool.finished.len() == count)
            });
        }
        unlock("hush-a", 734_291, "hush-b");
    });
    let calls = recorded.read().0;
    let shown = |call: &Call, at: usize| {
        call.args[at]
            .to_string()
            .replace(['[', ']', '\'', ',', ' ', '"'], "")
    };
    for (at, secret) in ["hush-a", "734291", "hush-b"].into_iter().enumerate() {
        assert_ne!(shown(&calls[at], at), secret);
        assert_eq!(shown(&calls[at], at), shown(&calls[3], at));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_blocks_every_signal_is_not_taken_for_a_case() {
    unsafe extern "C" {
        safe fn pthread_sigmask(how: i32, set: &[u64; 16], old: usize) -> i32;
    }
    #[selftest::external]
    fn price() -> u32 {
        7
    }
    let recorded = run("on", || {
        assert_eq!(pthread_sigmask(0, &[!0; 16], 0), 0);
        assert_eq!(price(), 7);
    });
    assert!(recorded.output.status.success(), "{}", recorded.stderr());
    assert_eq!(recorded.read().0.len(), 1);
}
