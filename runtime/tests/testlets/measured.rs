use crate::*;

fn play<T: Copy>(bytes: impl Into<Vec<u8>>, channel: Channel<T>) -> Testlet {
    Measurement::from_bytes("log.csv", bytes.into()).play("temp", channel)
}

const CLEAN: &str = "time,temp\n0,1.5\n0.1,2.5\n0.5,1002.5\n";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = run(play(CLEAN, A)).values(A);
    assert_eq!(
        clean,
        [
            (0.0, 1.5),
            (0.1, 2.5),
            (0.2, 252.5),
            (0.3, 502.4999999999999),
            (0.4, 752.5000000000001),
            (0.5, 1002.5)
        ]
    );
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [
        "\u{feff}time,temp\r\n0,1.5\r\n0.1,2.5\r\n0.5,1002.5".into(),
        "time,temp\r0,1.5\r0.1,2.5\r0.5,1002.5\r".into(),
        "sep=;\nTime;Temp;\n0;1,5;\n0,1;2,5;\n0,5;1.002,5;\n".into(),
        "Oven 3, door shut\n\n,,\nTIME , temp , note\ns,°C,\n\n0, 1.5,\"a, b\"\n,,\n0.1,2.5,\n5e-1,\"1,002.5\",c\n\n".into(),
        "\"time\",\"temp\"\n\"0\",\"1,5\"\n\"0,1\",\"2,5\"\n\"0,5\",\"1002,5\"\n".into(),
        "Channel;Temp\nRate;10\nTemp [°C];Time [ms]\n1,5;0\n2,5;100\n1 002,5;500\n".into(),
        "TimeMs,temp\n0,1.5\n100,2.5\n500,1002.5\n".into(),
"seconds,T,temp\n1700000000,7,1.5\n1700000000.1,8,2.5\n1700000000.5,9,1002.5\n".into(),
"time,temp\n-00:00.1,1.5\n00:00,2.5\n00:00.4,1002.5\n".into(),
"# time_ms,temp\n0,1.5\n100,2.5\n500,1002.5\n".into(),
        ",,\n,Zeit,temp\n,ms,K\n,0,1.5\n,100,2.5\n,500,1002.5\n".into(),
        b"t;temp (\xb0C)\n0;1,5\n0,1;2,5\n0,5;1002,5\n".to_vec(),
        wide("\u{feff}time\ttemp\r\n0\t1.5\r\n0.1\t2.5\r\n0.5\t1002.5\r\n"),
        "time,temp\n00:00:00,1.5\n00:00:00.1,2.5\n00:00:00.5,1002.5\n".into(),
    ] {
        let played = bench(play(saved.clone(), A)).run("").map(|run| run.values(A));
        assert_eq!(played.as_ref(), Ok(&clean), "{}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn other_types_go_in_steps_and_an_empty_cell_is_undefined() {
    let flags = run(play("t,temp\n5,TRUE\n5.2,0\n5.3,\n5.4,true\n", FLAG));
    assert_eq!(
        flags.values(FLAG),
        [(0.0, true), (0.1, true), (0.2, false), (0.4, true)]
    );
    assert_eq!(
        run(play("t,temp\n0,\n0.2,7.0\n0.4,\n", PING)).values(PING),
        [(0.2, 7)]
    );
    assert_fails(
        play("t,temp\n0,300\n", PING),
        "line 2: `temp` is `300`, and the channel `ping` takes a whole number in its range",
    );
    assert_eq!(
        run(play("time [h],temp\n0:00,1\n0:02,1\n", A)).duration(),
        120.0
    );
    let by_another = Measurement::from_bytes("log.csv", &b"n,temp,clock\n1,1,0\n2,3,0.2\n"[..])
        .timed_by("clock");
    assert_eq!(course(&run(by_another.play("temp", A)), A), [1.0, 2.0, 3.0]);
}

#[test]
fn what_is_wrong_or_ambiguous_gets_its_line_and_cause() {
    for (text, said) in [
        (
            "time,temp\n0,1\n\n\n1,warm\n",
            "`log.csv`: line 5: `temp` is `warm`",
        ),
        ("time,temp\r0,1\r\r1,2 K\r", "line 4: `temp` is `2 K`"),
        (
            "time,temp\n0,1\n2,1\n1,1\n",
            "line 4: the time `1` is before",
        ),
        ("time,temp\n0,1\nTotal,1\n", "line 3: `Total` is not a time"),
        ("time,temp\nO,1\n1,1\n", "line 2: `O` is not a time"),
        (
            "time,temp\n0,1\ntime,temp\n1,1\n",
            "line 3: `time` is not a time",
        ),
        (
            "time,temp\n0,1,5\n",
            "line 2: it has more cells than the header",
        ),
        (
            "time,temp\n0,1\n1\n",
            "line 3: it ends before the column `temp`",
        ),
        (
            "time;temp\n0;1.250\n1;2\n",
            "line 2: `1.250` could mean 1250 or 1.250",
        ),
        (
            "time;temp\n0;1.5\n1;2,5\n",
            "line 3: `2,5` has a decimal comma, and `1.5` in line 2",
        ),
        (
            "time [ticks],temp\n0,1\n",
            "line 1: `ticks` is no unit of time",
        ),
        (
            "time,temp [C],temp [F]\n0,1,2\n",
            "line 1: several columns are called `temp`",
        ),
        (
            "Log\ntime;heat\n0;1\n",
            "line 2: there is no column `temp`; there are `time`, `heat`",
        ),
        ("temp,heat\n0,1\n", "`temp` is the column of times"),
        (
            "time,temp\n0:00,1\n1:30,1\n",
            "line 2: `0:00` could be hours and minutes",
        ),
        ("time,temp\n", "no row of numbers"),
        ("0,1\n1,2\n", "add a header"),
        ("", "add a header"),
    ] {
        assert_fails(play(text, A), said);
    }
    assert_fails(
        measured("nowhere.csv").play("temp", A),
        "`nowhere.csv`: it could not be read",
    );
}
