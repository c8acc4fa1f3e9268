use fastrand::Rng;
use selftest::schedule::FINAL_LIMIT;
use selftest::schedule::bayes::{Action, LEAK, Layer, Likelihood, Network, Part, STRENGTHS};

type Verdicts = Vec<(Vec<Action>, Likelihood)>;

const LAYERS: [Layer; 4] = [
    Layer::Entity,
    Layer::Participant,
    Layer::Port,
    Layer::ActionType,
];

fn leaves(parts: &[Part]) -> Vec<usize> {
    (0..parts.len())
        .filter(|&at| parts[at].layer == Layer::ActionType)
        .collect()
}

/// Each action type branches off an earlier one's lineage, at some layer.
fn hierarchy(rng: &mut Rng, action_types: usize, prior: impl Fn(&mut Rng) -> f64) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for _ in 0..action_types {
        let mut parent = rng
            .choice(0..parts.len())
            .filter(|&at| parts[at].layer != Layer::ActionType);
        let above = parent.map(|at| parts[at].layer);
        for layer in LAYERS.into_iter().filter(|&layer| Some(layer) > above) {
            parts.push(Part {
                layer,
                parent,
                prior: prior(rng),
            });
            parent = Some(parts.len() - 1);
        }
    }
    parts
}

fn chain(rng: &mut Rng, parts: &[Part], longest: usize) -> Vec<Action> {
    let leaves = leaves(parts);
    let length = rng.usize(1..=longest);
    let action = |_| Action {
        action_type: leaves[rng.usize(..leaves.len())],
        exposure: [1.0, 0.5, rng.f64()][rng.usize(..3)],
    };
    (0..length).map(action).collect()
}

fn network(parts: &[Part], verdicts: &Verdicts, limit: usize) -> Network {
    let mut network = Network::default();
    parts.iter().for_each(|part| _ = network.add(part.clone()));
    verdicts
        .iter()
        .for_each(|(actions, likelihood)| network.enter(actions, *likelihood));
    network.compile(limit);
    network
}

/// Sums over every way in which the actions can be right or wrong. State 0 is the sound one.
fn chance_of(actions: &[Action], likelihood: Likelihood, states: &[usize]) -> f64 {
    let term = |bits: usize| {
        let is_wrong = |at: usize| bits >> at & 1 == 1;
        let mut chance = if is_wrong(0) { LEAK } else { 1.0 - LEAK };
        for (at, action) in actions.iter().enumerate() {
            let wrong = match states[action.action_type] {
                _ if is_wrong(at) => 1.0,
                0 => 0.0,
                state => action.exposure * STRENGTHS[state - 1],
            };
            chance *= if is_wrong(at + 1) { wrong } else { 1.0 - wrong };
        }
        chance
            * if is_wrong(actions.len()) {
                likelihood.fail
            } else {
                likelihood.pass
            }
    };
    (0..2 << actions.len()).map(term).sum()
}

/// Every state of the parts that is possible, with its prior.
fn worlds(parts: &[Part]) -> Vec<(Vec<usize>, f64)> {
    let mut worlds = vec![(Vec::new(), 1.0)];
    for part in parts {
        let degrees = if part.layer == Layer::ActionType {
            STRENGTHS.len()
        } else {
            1
        };
        let extend = |(states, weight): (Vec<usize>, f64)| {
            let is_open = part.parent.is_none_or(|parent| states[parent] > 0);
            let prior = if is_open { part.prior } else { 0.0 };
            (0..=if is_open { degrees } else { 0 }).map(move |state| {
                let chance = if state == 0 {
                    1.0 - prior
                } else {
                    prior / degrees as f64
                };
                ([&states[..], &[state]].concat(), weight * chance)
            })
        };
        worlds = worlds.into_iter().flat_map(extend).collect();
    }
    worlds
}

/// The posterior of each part.
fn brute_force(parts: &[Part], verdicts: &Verdicts) -> Vec<f64> {
    let (mut sums, mut total) = (vec![0.0; parts.len()], 0.0);
    for (states, prior) in worlds(parts) {
        let seen = verdicts
            .iter()
            .map(|(actions, likelihood)| chance_of(actions, *likelihood, &states));
        let weight = prior * seen.product::<f64>();
        total += weight;
        for (sum, &state) in sums.iter_mut().zip(&states) {
            *sum += weight * f64::from(state > 0);
        }
    }
    sums.iter().map(|sum| sum / total).collect()
}

fn largest_gap(ours: &[f64], theirs: &[f64]) -> f64 {
    assert!(ours.len() == theirs.len() && ours.iter().all(|chance| chance.is_finite()));
    ours.iter()
        .zip(theirs)
        .map(|(one, other)| (one - other).abs())
        .fold(0.0, f64::max)
}

#[test]
fn they_match_brute_force_under_hard_and_soft_evidence() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let action_types = rng.usize(1..=4);
        let parts = hierarchy(&mut rng, action_types, |rng| 0.02 + 0.9 * rng.f64());
        let verdict = |_| {
            let soft = Likelihood {
                pass: rng.f64(),
                fail: rng.f64(),
            };
            let likelihood = [Likelihood::PASS, Likelihood::FAIL, soft][rng.usize(..3)];
            (chain(&mut rng, &parts, 3), likelihood)
        };
        let verdicts: Verdicts = (0..seed % 7).map(verdict).collect();
        let mut network = network(&parts, &verdicts, FINAL_LIMIT);
        assert!(network.gates().is_some());
        let ours = network.posteriors().faulty;
        let gap = largest_gap(&ours, &brute_force(&parts, &verdicts));
        assert!(gap < 1e-9, "seed {seed} is off by {gap}");
    }
}

#[test]
fn a_pass_counts_with_no_new_compilation_and_can_be_taken_back() {
    let mut rng = Rng::with_seed(1);
    let parts = hierarchy(&mut rng, 4, |_| 0.3);
    let mut verdicts = vec![(chain(&mut rng, &parts, 4), Likelihood::FAIL)];
    let (mut compiled, later) = (
        network(&parts, &verdicts, FINAL_LIMIT),
        chain(&mut rng, &parts, 4),
    );
    let before = compiled.posteriors().faulty;
    compiled.enter(&later, Likelihood::PASS);
    verdicts.push((later.clone(), Likelihood::PASS));
    let after = compiled.posteriors().faulty;
    assert!(largest_gap(&after, &brute_force(&parts, &verdicts)) < 1e-9);
    assert!(largest_gap(&after, &before) > 1e-3);
    compiled.take_back(&later);
    assert!(largest_gap(&compiled.posteriors().faulty, &before) < 1e-12);
}

#[test]
fn past_the_limit_they_are_approximate_and_close() {
    let mut approximated = 0;
    for seed in 0..10 {
        let mut rng = Rng::with_seed(seed);
        let parts = hierarchy(&mut rng, 8, |_| 0.2);
        let culprit = leaves(&parts)[0];
        let verdict = |_| {
            let actions = chain(&mut rng, &parts, 6);
            let fails = actions.iter().any(|action| action.action_type == culprit);
            (
                actions,
                if fails {
                    Likelihood::FAIL
                } else {
                    Likelihood::PASS
                },
            )
        };
        let verdicts: Verdicts = (0..40).map(verdict).collect();
        let mut exact = network(&parts, &verdicts, FINAL_LIMIT);
        assert!(exact.gates().is_some());
        let mut short = network(&parts, &verdicts, 10_000);
        approximated += usize::from(short.gates().is_none());
        let gap = largest_gap(&short.posteriors().faulty, &exact.posteriors().faulty);
        assert!(gap < 0.02, "seed {seed} is off by {gap}");
    }
    assert!(approximated >= 5, "{approximated}");
}

#[test]
fn a_long_run_does_not_underflow() {
    let leaf = Part {
        layer: Layer::ActionType,
        parent: None,
        prior: 0.01,
    };
    let alone = |action_type| {
        vec![Action {
            action_type,
            exposure: 1.0,
        }]
    };
    let verdict = |at: usize| {
        (
            alone(at % 2),
            if at.is_multiple_of(80) {
                Likelihood::FAIL
            } else {
                Likelihood::PASS
            },
        )
    };
    let verdicts: Verdicts = (0..40_000).map(verdict).collect();
    for limit in [FINAL_LIMIT, 10] {
        let posteriors = network(&[leaf.clone(), leaf.clone()], &verdicts, limit).posteriors();
        assert!(largest_gap(&posteriors.faulty, &[1.0, 0.0]) < 1e-9);
        // One in forty of its actions went wrong.
        assert!((posteriors.striking[0] - 0.025).abs() < 1e-9);
    }
}
