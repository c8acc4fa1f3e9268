//! The interaction automata as one graph, in DOT and in SVG.

use layout::backends::svg::SVGWriter;
use layout::gv::{DotParser, GraphBuilder};
use regex::{Captures, Regex};
use selftest_base::exit::{Error, Result};
use selftest_cases::interaction::{Automaton, Symbol};
use selftest_models::learn::Service;

/// Half the width of a letter, in pixels.
const HALF_LETTER: f64 = 4.0;

#[derive(Default)]
pub struct Graph {
    statements: String,
    automata: usize,
    longest_call: usize,
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

impl Graph {
    /// What the source allows is drawn too if it is more, with dashes where no recorded call went.
    /// A service that calls nothing is drawn only if it `is_named`.
    pub fn add(&mut self, service: &Service, is_named: bool) {
        let id = &service.function.id;
        let (learned, source) = (&service.calls.learned, &service.calls.source);
        let learned = learned.as_ref().map(|language| &language.automaton);
        let source = source
            .as_ref()
            .and_then(|source| Some(&source.language.as_ref()?.automaton))
            .filter(|source| Some(*source) != learned);
        let has_calls = |automaton: &Automaton| automaton.edges().next().is_some();
        if !is_named && !learned.into_iter().chain(source).any(has_calls) {
            return;
        }
        if let Some(learned) = learned {
            self.draw(id, learned, &|_, _| true);
        }
        if let Some(source) = source {
            let taken = learned.map(|learned| source.edges_shared_with(learned));
            let taken = taken.unwrap_or_default();
            self.draw(&format!("{id} in the source"), source, &|from, call| {
                taken.contains(&(from, call))
            });
        }
    }

    fn draw(
        &mut self,
        title: &str,
        automaton: &Automaton,
        is_seen: &dyn Fn(usize, &Symbol) -> bool,
    ) {
        let (name, out) = (format!("a{}", self.automata), &mut self.statements);
        self.automata += 1;
        *out += &format!("  {name} [shape=box, label={}];\n", quoted(title));
        for (number, state) in automaton.states.iter().enumerate() {
            let shape = if state.accepts {
                "doublecircle"
            } else {
                "circle"
            };
            *out += &format!("  {name}_{number} [shape={shape}, label=\"{number}\"];\n");
        }
        *out += &format!("  {name} -> {name}_0;\n");
        for (from, call, to) in automaton.edges() {
            self.longest_call = self.longest_call.max(call.len());
            let style = if is_seen(from, call) {
                ""
            } else {
                ", style=dashed"
            };
            *out += &format!(
                "  {name}_{from} -> {name}_{to} [label={}{style}];\n",
                quoted(call)
            );
        }
    }

    pub fn dot(&self) -> String {
        let statements = match self.automata {
            0 => "  none [shape=box, label=\"No service calls another.\"];\n",
            _ => &self.statements,
        };
        format!("digraph services {{\n  rankdir=LR;\n{statements}}}\n")
    }

    pub fn svg(&self) -> Result<String> {
        let graph = DotParser::new(&self.dot()).process().map_err(|error| {
            Error::new(
                format!("could not lay out the graph: {error}"),
                "use `--format dot`, and draw it with Graphviz",
            )
        })?;
        let (mut builder, mut svg) = (GraphBuilder::new(), SVGWriter::new());
        builder.visit_graph(&graph);
        builder.get().do_it(false, false, false, &mut svg);
        // The library leaves no room for the label of a loop at the right edge.
        let size = Regex::new(r#"width="([\d.]+)" (height="[\d.]+" viewBox="0 0) [\d.]+"#)
            .expect("the pattern is valid");
        let widen = |found: &Captures| {
            let width = found[1].parse().unwrap_or(0.0) + HALF_LETTER * self.longest_call as f64;
            format!("width=\"{width}\" {} {width}", &found[2])
        };
        Ok(size.replace(&svg.finalize(), widen).into_owned())
    }
}
