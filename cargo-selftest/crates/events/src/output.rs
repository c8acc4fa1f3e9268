//! The flags that say how events are shown.

use clap::{Args, ValueEnum};

#[derive(Args, Clone)]
#[command(next_help_heading = "Output options")]
pub struct Output {
    /// `json` prints one event a line on stdout; `markdown` is for `compare --with`
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
    /// When to use colour
    #[arg(
        long,
        value_name = "WHEN",
        env = "CARGO_TERM_COLOR",
        default_value = "auto"
    )]
    pub color: clap::ColorChoice,
    /// Print only errors and failures
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print more, and show cargo's own output
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
    Markdown,
}

impl Output {
    pub fn color_choice(&self) -> anstream::ColorChoice {
        match self.color {
            clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
            clap::ColorChoice::Always => anstream::ColorChoice::Always,
            clap::ColorChoice::Never => anstream::ColorChoice::Never,
        }
    }
}
