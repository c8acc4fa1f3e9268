//! An arithmetic circuit: sums and products, each after its operands.

use super::wide::Wide;

pub type Gate = u32;

pub const ZERO: Gate = 0;
pub const ONE: Gate = 1;

#[derive(Clone, Copy)]
enum Operation {
    Input,
    Sum(Gate, Gate),
    Product(Gate, Gate),
}

pub struct Circuit {
    operations: Vec<Operation>,
    values: Vec<Wide>,
    derivatives: Vec<Wide>,
}

impl Circuit {
    pub fn new() -> Circuit {
        Circuit {
            operations: vec![Operation::Input; 2],
            values: vec![Wide::ZERO, Wide::ONE],
            derivatives: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.operations.len()
    }

    fn push(&mut self, operation: Operation, value: Wide) -> Gate {
        self.operations.push(operation);
        self.values.push(value);
        (self.len() - 1) as Gate
    }

    pub fn input(&mut self) -> Gate {
        self.push(Operation::Input, Wide::ZERO)
    }

    pub fn constant(&mut self, value: f64) -> Gate {
        match value {
            0.0 => ZERO,
            1.0 => ONE,
            _ => self.push(Operation::Input, value.into()),
        }
    }

    pub fn sum(&mut self, left: Gate, right: Gate) -> Gate {
        match (left, right) {
            (ZERO, other) | (other, ZERO) => other,
            _ => self.push(Operation::Sum(left, right), Wide::ZERO),
        }
    }

    pub fn product(&mut self, left: Gate, right: Gate) -> Gate {
        match (left, right) {
            (ZERO, _) | (_, ZERO) => ZERO,
            (ONE, other) | (other, ONE) => other,
            _ => self.push(Operation::Product(left, right), Wide::ZERO),
        }
    }

    pub fn set(&mut self, input: Gate, value: Wide) {
        self.values[input as usize] = value;
    }

    /// The value of `root`.
    pub fn up(&mut self, root: Gate) -> Wide {
        let values = &mut self.values;
        for (gate, operation) in self.operations.iter().enumerate() {
            values[gate] = match *operation {
                Operation::Input => continue,
                Operation::Sum(left, right) => values[left as usize] + values[right as usize],
                Operation::Product(left, right) => values[left as usize] * values[right as usize],
            };
        }
        values[root as usize]
    }

    /// Differentiates `root` by every gate, after [`Circuit::up`].
    pub fn down(&mut self, root: Gate) {
        let (values, derivatives) = (&self.values, &mut self.derivatives);
        derivatives.clear();
        derivatives.resize(values.len(), Wide::ZERO);
        derivatives[root as usize] = Wide::ONE;
        for (gate, operation) in self.operations.iter().enumerate().rev() {
            let own = derivatives[gate];
            match *operation {
                Operation::Input => {}
                Operation::Sum(left, right) => {
                    derivatives[left as usize] += own;
                    derivatives[right as usize] += own;
                }
                Operation::Product(left, right) => {
                    derivatives[left as usize] += own * values[right as usize];
                    derivatives[right as usize] += own * values[left as usize];
                }
            }
        }
    }

    /// The sum of the root's terms that have this input, after [`Circuit::down`].
    pub fn terms_with(&self, input: Gate) -> Wide {
        self.values[input as usize] * self.derivatives[input as usize]
    }
}
