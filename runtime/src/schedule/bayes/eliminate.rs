//! Compiles a product of tables to a circuit, by summing out one variable after another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::circuit::{Circuit, Gate, ONE, ZERO};

/// A gate for each state of its variables. The first variable changes fastest.
pub struct Table {
    pub variables: Vec<usize>,
    pub gates: Vec<Gate>,
}

/// Keeps `sorted` so, with the new one after its equals.
pub fn insert_by<T, K: Ord>(sorted: &mut Vec<T>, new: T, key: impl Fn(&T) -> K) {
    sorted.insert(sorted.partition_point(|old| key(old) <= key(&new)), new);
}

/// The gate of the sum over all states, or `None` if the circuit would have over `limit` gates.
/// `sizes` is the number of states of each variable.
pub fn compile(
    circuit: &mut Circuit,
    tables: Vec<Table>,
    sizes: &[usize],
    limit: usize,
) -> Option<Gate> {
    let order = order(&tables, sizes, limit)?;
    let mut turn_of = vec![0; sizes.len()];
    for (turn, &variable) in order.iter().enumerate() {
        turn_of[variable] = turn;
    }
    // The last bucket takes the tables that have no variable left.
    let mut buckets: Vec<Vec<Table>> = (0..=order.len()).map(|_| Vec::new()).collect();
    let size = |table: &Table| table.gates.len();
    let first_turn = |table: &Table| {
        let turns = table.variables.iter().map(|&variable| turn_of[variable]);
        turns.min().unwrap_or(order.len())
    };
    for table in tables {
        insert_by(&mut buckets[first_turn(&table)], table, size);
    }
    for (turn, &variable) in order.iter().enumerate() {
        let bucket = std::mem::take(&mut buckets[turn]);
        let mut product = Table {
            variables: vec![variable],
            gates: vec![ONE; sizes[variable]],
        };
        for table in bucket {
            product = multiply(circuit, &product, &table, sizes);
            if circuit.len() > limit {
                return None;
            }
        }
        let rest = Table {
            variables: product.variables[1..].to_vec(),
            gates: (product.gates.chunks(sizes[variable]))
                .map(|states| {
                    states
                        .iter()
                        .fold(ZERO, |sum, &gate| circuit.sum(sum, gate))
                })
                .collect(),
        };
        insert_by(&mut buckets[first_turn(&rest)], rest, size);
    }
    let constants = buckets[order.len()].iter().map(|table| table.gates[0]);
    let root = constants.fold(ONE, |product, gate| circuit.product(product, gate));
    (circuit.len() <= limit).then_some(root)
}

/// The variables of `left` come first.
fn multiply(circuit: &mut Circuit, left: &Table, right: &Table, sizes: &[usize]) -> Table {
    let mut variables = left.variables.clone();
    variables.extend(
        right
            .variables
            .iter()
            .filter(|own| !left.variables.contains(own)),
    );
    // For each state of the result, that of `right`.
    let mut places = vec![0];
    for variable in &variables {
        let stride = right
            .variables
            .iter()
            .position(|own| own == variable)
            .map_or(0, |at| {
                right.variables[..at]
                    .iter()
                    .map(|&earlier| sizes[earlier])
                    .product()
            });
        places = (0..sizes[*variable])
            .flat_map(|state| places.iter().map(move |place| place + state * stride))
            .collect();
    }
    let pairs = left.gates.iter().cycle().zip(places);
    Table {
        variables,
        gates: pairs
            .map(|(&own, place)| circuit.product(own, right.gates[place]))
            .collect(),
    }
}

/// Greedily, the variable that makes the fewest strangers into neighbours. `None` as soon as the
/// tables are far larger than the limit, which their zeros would not make up for.
fn order(tables: &[Table], sizes: &[usize], limit: usize) -> Option<Vec<usize>> {
    let mut neighbours = vec![Vec::new(); sizes.len()];
    let meet = |known: &mut Vec<usize>, own: usize, others: &[usize]| {
        for &other in others.iter().filter(|&&other| other != own) {
            if let Err(at) = known.binary_search(&other) {
                known.insert(at, other);
            }
        }
    };
    for table in tables {
        for &variable in &table.variables {
            meet(&mut neighbours[variable], variable, &table.variables);
        }
    }
    let cost = |neighbours: &[Vec<usize>], variable: usize| {
        let around = &neighbours[variable];
        let entries = around.iter().fold(sizes[variable], |size, &other| {
            size.saturating_mul(sizes[other])
        });
        if entries > limit {
            return (usize::MAX, entries);
        }
        let strangers = |&one: &usize| {
            around
                .iter()
                .take_while(|&&other| other < one)
                .filter(|other| neighbours[one].binary_search(other).is_err())
                .count()
        };
        (around.iter().map(strangers).sum(), entries)
    };
    let mut queue: BinaryHeap<_> = (0..sizes.len())
        .map(|variable| Reverse((cost(&neighbours, variable), variable)))
        .collect();
    let (mut order, mut is_done, mut all_entries) = (Vec::new(), vec![false; sizes.len()], 0_usize);
    while let Some(Reverse((queued, variable))) = queue.pop() {
        if is_done[variable] {
            continue;
        }
        let current = cost(&neighbours, variable);
        if current > queued {
            queue.push(Reverse((current, variable)));
            continue;
        }
        all_entries = all_entries.saturating_add(current.1);
        if all_entries / 2 > limit {
            return None;
        }
        let around = std::mem::take(&mut neighbours[variable]);
        for &one in &around {
            neighbours[one].retain(|&other| other != variable);
            meet(&mut neighbours[one], one, &around);
        }
        queue.extend(
            around
                .iter()
                .map(|&one| Reverse((cost(&neighbours, one), one))),
        );
        is_done[variable] = true;
        order.push(variable);
    }
    Some(order)
}
