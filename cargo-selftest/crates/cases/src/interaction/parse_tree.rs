//! How a pattern reads a trace: which choices it takes, and how often it goes round each loop.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Pattern, Symbol};

/// The rounds of a loop that tell sentences apart: none, one, and more.
const ROUNDS: usize = 2;

#[derive(Clone)]
enum Instruction {
    Read(Symbol),
    /// Tries each of these positions in the program, in order.
    Fork(Vec<usize>),
    Mark(Mark),
    Accept,
}

#[derive(Clone, Copy)]
enum Mark {
    /// One of a choice's operands, by its position in `uses`.
    Took(usize),
    Enter,
    Round,
    /// Ends a loop. It holds the position in `uses` of "not at all", which "once" and "more than
    /// once" follow.
    Leave(usize),
}

/// A pattern, compiled.
#[derive(Clone, Default)]
pub struct Reader {
    program: Vec<Instruction>,
    /// Each way in which an operator can be used.
    uses: Vec<String>,
    /// How many operators with each text there are so far.
    names: BTreeMap<String, usize>,
}

/// How one trace was read.
#[derive(Default)]
pub struct Reading<'r> {
    pub uses: BTreeSet<&'r str>,
    /// The trace with each loop cut after its second round.
    pub sentence: Vec<Symbol>,
}

impl Reader {
    pub fn new(pattern: &Pattern) -> Reader {
        let mut reader = Reader::default();
        reader.compile(pattern);
        reader.program.push(Instruction::Accept);
        reader
    }

    fn emit(&mut self, instruction: Instruction) -> usize {
        self.program.push(instruction);
        self.program.len() - 1
    }

    /// Adds the ways to use an operator, and returns the position of the first.
    fn name(&mut self, operator: &Pattern, ways: impl IntoIterator<Item = String>) -> usize {
        let count = self.names.entry(operator.to_string()).or_default();
        *count += 1;
        let name = match count {
            1 => format!("`{operator}`"),
            _ => format!("`{operator}` (number {count})"),
        };
        let first = self.uses.len();
        self.uses
            .extend(ways.into_iter().map(|way| format!("{name} {way}")));
        first
    }

    fn compile(&mut self, pattern: &Pattern) {
        match pattern {
            Pattern::Call(symbol) => _ = self.emit(Instruction::Read(symbol.clone())),
            Pattern::Sequence(parts) => parts.iter().for_each(|part| self.compile(part)),
            Pattern::Choice(parts) => {
                let first = self.name(pattern, parts.iter().map(|part| format!("as `{part}`")));
                self.choose(first, parts.iter());
            }
            Pattern::Optional(body) => {
                let first = self.name(pattern, ["taken", "left out"].map(str::to_owned));
                self.choose(first, [&**body, &Pattern::EMPTY].into_iter());
            }
            Pattern::Plus(body) | Pattern::Star(body) => {
                let first = self.name(
                    pattern,
                    ["not at all", "once", "more than once"].map(str::to_owned),
                );
                self.emit(Instruction::Mark(Mark::Enter));
                let entry = self.emit(Instruction::Fork(Vec::new()));
                let round = self.emit(Instruction::Mark(Mark::Round));
                self.compile(body);
                let again = self.emit(Instruction::Fork(Vec::new()));
                let leave = self.emit(Instruction::Mark(Mark::Leave(first)));
                let ways_in = if matches!(pattern, Pattern::Plus(_)) {
                    vec![round]
                } else {
                    vec![round, leave]
                };
                self.program[entry] = Instruction::Fork(ways_in);
                self.program[again] = Instruction::Fork(vec![round, leave]);
            }
        }
    }

    fn choose<'p>(&mut self, first: usize, operands: impl Iterator<Item = &'p Pattern>) {
        let fork = self.emit(Instruction::Fork(Vec::new()));
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for (way, operand) in (first..).zip(operands) {
            starts.push(self.emit(Instruction::Mark(Mark::Took(way))));
            self.compile(operand);
            ends.push(self.emit(Instruction::Fork(Vec::new())));
        }
        self.program[fork] = Instruction::Fork(starts);
        for end in ends {
            self.program[end] = Instruction::Fork(vec![self.program.len()]);
        }
    }

    /// The instructions of the first reading, where loops are greedy and choices go left to right.
    fn run(&self, trace: &[Symbol]) -> Option<Vec<usize>> {
        let (mut taken, mut waiting, mut tried) = (Vec::new(), vec![(0, 0, 0)], HashSet::new());
        while let Some((at, read, depth)) = waiting.pop() {
            if !tried.insert((at, read)) {
                continue;
            }
            taken.truncate(depth);
            taken.push(at);
            match &self.program[at] {
                Instruction::Read(symbol) if trace.get(read) == Some(symbol) => {
                    waiting.push((at + 1, read + 1, depth + 1))
                }
                Instruction::Fork(ways) => {
                    waiting.extend(ways.iter().rev().map(|&way| (way, read, depth + 1)))
                }
                Instruction::Mark(_) => waiting.push((at + 1, read, depth + 1)),
                Instruction::Accept if read == trace.len() => return Some(taken),
                Instruction::Read(_) | Instruction::Accept => {}
            }
        }
        None
    }

    pub fn read(&self, trace: &[Symbol]) -> Option<Reading<'_>> {
        let mut reading = Reading::default();
        let mut rounds: Vec<usize> = Vec::new();
        for at in self.run(trace)? {
            match &self.program[at] {
                Instruction::Read(symbol) if rounds.iter().all(|round| *round <= ROUNDS) => {
                    reading.sentence.push(symbol.clone())
                }
                Instruction::Mark(Mark::Took(way)) => _ = reading.uses.insert(&self.uses[*way]),
                Instruction::Mark(Mark::Enter) => rounds.push(0),
                Instruction::Mark(Mark::Round) => *rounds.last_mut()? += 1,
                Instruction::Mark(Mark::Leave(first)) => {
                    let way = first + rounds.pop()?.min(ROUNDS);
                    reading.uses.insert(&self.uses[way]);
                }
                _ => {}
            }
        }
        Some(reading)
    }
}

type Trace = Vec<Symbol>;

fn shortest(mut traces: Vec<Trace>, most: usize) -> Vec<Trace> {
    traces.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
    traces.dedup();
    traces.truncate(most);
    traces
}

/// The shortest sentences in which no loop has more than two rounds.
pub fn sentences(pattern: &Pattern, most: usize) -> Vec<Trace> {
    let product = |firsts: &[Trace], seconds: &[Trace]| {
        // Both are sorted, so the shortest pairs lie under a hyperbola.
        let pairs = (1..).zip(firsts).flat_map(|(rank, first)| {
            seconds
                .iter()
                .take(most.div_ceil(rank))
                .map(move |second| [first.as_slice(), second].concat())
        });
        shortest(pairs.collect(), most)
    };
    let traces = match pattern {
        Pattern::Call(symbol) => vec![vec![symbol.clone()]],
        Pattern::Sequence(parts) => parts.iter().fold(vec![Vec::new()], |firsts, part| {
            product(&firsts, &sentences(part, most))
        }),
        Pattern::Choice(parts) => parts
            .iter()
            .flat_map(|part| sentences(part, most))
            .collect(),
        Pattern::Optional(body) | Pattern::Plus(body) | Pattern::Star(body) => {
            let mut traces = sentences(body, most);
            if !matches!(pattern, Pattern::Optional(_)) {
                traces.extend(product(&traces, &traces));
            }
            traces.extend((!matches!(pattern, Pattern::Plus(_))).then(Vec::new));
            traces
        }
    };
    shortest(traces, most)
}

/// A few sentences that use each operator in each way, without trying their combinations.
pub fn uses_of_operators(pattern: &Pattern) -> Vec<Trace> {
    let traces = match pattern {
        Pattern::Call(symbol) => vec![vec![symbol.clone()]],
        Pattern::Choice(parts) => parts.iter().flat_map(uses_of_operators).collect(),
        Pattern::Sequence(parts) => {
            let of_parts: Vec<Vec<Trace>> = parts.iter().map(uses_of_operators).collect();
            let plain: Vec<&[Symbol]> =
                of_parts.iter().map(|traces| traces[0].as_slice()).collect();
            let varied = of_parts
                .iter()
                .enumerate()
                .flat_map(|(at, traces)| traces.iter().map(move |trace| (at, trace)));
            let varied = varied.map(|(at, trace)| {
                [&plain[..at], &[trace.as_slice()], &plain[at + 1..]]
                    .concat()
                    .concat()
            });
            varied.chain([plain.concat()]).collect()
        }
        Pattern::Optional(body) | Pattern::Plus(body) | Pattern::Star(body) => {
            let mut traces = uses_of_operators(body);
            let round = traces.iter().find(|trace| !trace.is_empty());
            let twice = round.map(|round| [round.as_slice(); ROUNDS].concat());
            traces.extend(twice.filter(|_| !matches!(pattern, Pattern::Optional(_))));
            traces.extend((!matches!(pattern, Pattern::Plus(_))).then(Vec::new));
            traces
        }
    };
    shortest(traces, usize::MAX)
}
