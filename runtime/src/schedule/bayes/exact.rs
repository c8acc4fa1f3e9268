//! The part of the circuit that failures and doubtful verdicts add: their chains of actions, and
//! the parts above those. Its inputs come from the [`Tree`].

use super::circuit::{Circuit, Gate, ONE, ZERO};
use super::eliminate::{self, Table};
use super::network::{Clause, DEGREES, LEAK, lineage};
use super::tree::{Posteriors, Tree};
use super::wide::Wide;

pub struct Exact {
    circuit: Circuit,
    root: Gate,
    /// Each part that is in it, with an input for each state. The first state is the sound one.
    inputs: Vec<(usize, Vec<Gate>)>,
    /// The variable of each part. Parts that were added later are not in the list.
    variable_of: Vec<Option<usize>>,
}

impl Exact {
    /// `None` if it would have over `limit` gates.
    pub fn compile(tree: &Tree, clauses: &[Clause], limit: usize) -> Option<Exact> {
        let mut uses = vec![0_usize; tree.parts.len()];
        for action in clauses.iter().flat_map(|clause| &clause.actions) {
            lineage(&tree.parts, action.action_type).for_each(|part| uses[part] += 1);
        }
        let mut circuit = Circuit::new();
        let (mut tables, mut sizes, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        let mut variable_of = vec![None; tree.parts.len()];
        for part in (0..uses.len()).filter(|&part| uses[part] > 0) {
            let size = if tree.is_leaf(part) { 1 + DEGREES } else { 2 };
            let states: Vec<Gate> = (0..size).map(|_| circuit.input()).collect();
            let mut table = Table {
                variables: vec![sizes.len()],
                gates: states.clone(),
            };
            if let Some(parent) = tree.parts[part].parent {
                table.variables.extend(variable_of[parent]);
                let under_sound = (0..size).map(|state| if state == 0 { ONE } else { ZERO });
                table.gates.splice(..0, under_sound);
            }
            variable_of[part] = Some(sizes.len());
            sizes.push(size);
            tables.push(table);
            inputs.push((part, states));
        }
        for clause in clauses {
            // The last link is the same in any order, and this one keeps the tables small.
            let mut actions = Vec::new();
            for &action in &clause.actions {
                eliminate::insert_by(&mut actions, action, |action| {
                    (uses[action.action_type], action.action_type)
                });
            }
            let mut link = |circuit: &mut Circuit, mut variables: Vec<usize>, chances: &[f64]| {
                variables.insert(0, sizes.len());
                sizes.push(2);
                let gates = chances
                    .iter()
                    .map(|&chance| circuit.constant(chance))
                    .collect();
                tables.push(Table { variables, gates });
                sizes.len() - 1
            };
            let mut last = link(&mut circuit, Vec::new(), &[1.0 - LEAK, LEAK]);
            for action in actions {
                // By state of the type: right and wrong after a right action, then after a wrong one.
                let escapes = [1.0]
                    .into_iter()
                    .chain((0..DEGREES).map(|degree| action.escapes(degree)));
                let chances: Vec<f64> = escapes
                    .flat_map(|right| [right, 1.0 - right, 0.0, 1.0])
                    .collect();
                last = link(
                    &mut circuit,
                    vec![last, variable_of[action.action_type]?],
                    &chances,
                );
            }
            let seen = [clause.likelihood.pass, clause.likelihood.fail];
            tables.push(Table {
                variables: vec![last],
                gates: seen.map(|weight| circuit.constant(weight)).into(),
            });
            if circuit.len() > limit {
                return None;
            }
        }
        let root = eliminate::compile(&mut circuit, tables, &sizes, limit)?;
        Some(Exact {
            circuit,
            root,
            inputs,
            variable_of,
        })
    }

    pub fn gates(&self) -> usize {
        self.circuit.len()
    }

    fn has(&self, part: usize) -> bool {
        matches!(self.variable_of.get(part), Some(Some(_)))
    }

    pub fn posteriors(&mut self, tree: &Tree) -> Posteriors {
        let faulty = tree.up(|part, sound, faulty| match self.has(part) {
            true => Wide::ONE,
            false => sound + faulty,
        });
        for (part, states) in &self.inputs {
            self.circuit.set(states[0], tree.sound(*part));
            let weights = match tree.is_leaf(*part) {
                true => tree.degrees(*part),
                false => [faulty[*part]; DEGREES],
            };
            for (&input, weight) in states[1..].iter().zip(weights) {
                self.circuit.set(input, weight);
            }
        }
        let total = self.circuit.up(self.root);
        self.circuit.down(self.root);
        let mut known = Posteriors::none(tree);
        for (part, states) in &self.inputs {
            for (degree, &input) in states[1..].iter().enumerate() {
                let degree = tree.is_leaf(*part).then_some(degree);
                known.add(*part, degree, self.circuit.terms_with(input).of(total));
            }
        }
        tree.down(&faulty, known, |part| self.has(part))
    }
}
