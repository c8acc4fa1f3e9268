//! The product on some of its own engines.

use crate::project::{Project, checkout, shared_target};

#[test]
fn the_suite_of_our_own_engines_passes_and_is_up_to_date() {
    let mut project = Project::new(&[]);
    project
        .env
        .push(("CARGO_TARGET_DIR", shared_target().display().to_string()));
    let own = format!(
        "--manifest-path {}/tests/own/Cargo.toml",
        checkout().display()
    );
    project.selftest(&format!("generate --check {own}"), 0);
    project.cargo(
        &format!("clippy --lib --test selftest {own} -- -D warnings"),
        0,
    );
    assert_eq!(
        project.events(&format!("run {own}"), 0).summary()["passed"],
        83
    );
}
