//! `cargo selftest completions`.

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::cli;

/// Cargo's own completions for bash hand nothing on to a subcommand.
const THROUGH_CARGO: &str = r#"
_cargo_or_selftest() {
    if [[ ${COMP_WORDS[1]} == selftest && $COMP_CWORD -gt 1 ]]; then
        local COMP_WORDS=(selftest "${COMP_WORDS[@]:2}") COMP_CWORD=$((COMP_CWORD - 1))
        _selftest selftest "$2" "$3"
    elif declare -F _cargo >/dev/null; then
        _cargo "$@"
    fi
}
declare -F _cargo >/dev/null || { declare -F _completion_loader >/dev/null && _completion_loader cargo; }
complete -F _cargo_or_selftest -o bashdefault -o default cargo
"#;

pub fn run(shell: Shell) {
    let mut own = cli::Cli::augment_args(clap::Command::new("selftest"));
    let mut script = Vec::new();
    match shell {
        Shell::Bash => {
            clap_complete::generate(shell, &mut own, "selftest", &mut script);
            script.extend(THROUGH_CARGO.bytes());
        }
        // Cargo's own completions look for a function of this name.
        Shell::Zsh => clap_complete::generate(shell, &mut own, "cargo-selftest", &mut script),
        _ => clap_complete::generate(shell, &mut cli::Cargo::command(), "cargo", &mut script),
    }
    // The reader may have closed the pipe.
    _ = std::io::stdout().write_all(&script);
}
