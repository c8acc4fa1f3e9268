//! The files of this crate, but for this one.

macro_rules! sources {
    ($($path:literal)*) => { &[$(($path, include_str!($path))),*] };
}

/// Each with its path under `src/`.
pub const ALL: &[(&str, &str)] = sources!(
    "answer.rs" "confine/elsewhere.rs" "confine/judge.rs" "confine/landlock.rs" "confine/linux.rs"
    "confine/mod.rs" "confine/seccomp.rs" "digest.rs" "http.rs" "json.rs" "launch.rs" "lib.rs" "migrations.rs"
    "outcome.rs" "pattern.rs" "postgres.rs" "process.rs" "scratch.rs" "script.rs" "upstream.rs"
);
