use std::collections::BTreeSet;

use fastrand::Rng;
use selftest::model::Grams;
use selftest_base::criteria::Criterion::{self, *};

use super::*;

const MANY: usize = 5_000;

fn trace(letters: &str) -> Vec<Symbol> {
    letters.chars().map(|c| c.to_string().into()).collect()
}

fn automaton(pattern: &str) -> Automaton {
    pattern.parse::<Pattern>().unwrap().automaton().unwrap()
}

fn classifier(pattern: &str) -> Classifier {
    Classifier::new(Language::new(automaton(pattern)).unwrap())
}

fn grams(traces: &[Vec<Symbol>]) -> Grams<Symbol> {
    let mut grams = Grams::default();
    traces.iter().for_each(|trace| _ = grams.add(trace, true));
    grams
}

fn learn(traces: &[&str], source: Option<&str>) -> String {
    let traces: Vec<_> = traces.iter().map(|letters| trace(letters)).collect();
    let language = Language::learned(&grams(&traces), source.map(automaton).as_ref());
    language.unwrap().pattern.unwrap().to_string()
}

fn missing(classifier: &Classifier, criterion: Criterion, suite: &[Vec<Symbol>]) -> Vec<String> {
    let (mut goals, is_all) = classifier.all_goals(criterion, MANY);
    assert!(is_all);
    let covered: BTreeSet<String> = suite
        .iter()
        .flat_map(|trace| classifier.goals_of(criterion, trace))
        .collect();
    goals.retain(|goal| !covered.contains(goal));
    goals
}

fn check(pattern: &str, criterion: Criterion, suite: &[&str]) -> Vec<String> {
    missing(
        &classifier(pattern),
        criterion,
        &suite
            .iter()
            .map(|letters| trace(letters))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn loops_are_generalised_and_the_source_says_which_are_loops() {
    assert_eq!(learn(&["", "c", "cic", "cci"], None), "(c i?)*");
    assert_eq!(learn(&["bb", "abc", "aabb", "bc"], None), "a* b+ c?");
    assert_eq!(
        learn(&["bb", "abc", "aabb", "bc"], Some("a* b (b | c)")),
        "a* b (b | c)"
    );
    assert_eq!(learn(&["aba"], Some("a b a | c")), "a b a");
    assert_eq!(learn(&["ac"], Some("a b? c")), "a c");
}

#[test]
fn patterns_are_short() {
    for pattern in [
        "ε",
        "a?",
        "(a | b)+",
        "a (b | c d)* e",
        "(a b? c?)*",
        "(a (b c)*)+ d?",
        "a? b? c?",
        "a b | c d",
        "(a | b | c)* d",
        "a (b a)*",
    ] {
        let found = Language::new(automaton(pattern)).unwrap().pattern.unwrap();
        assert!(
            found.size() <= pattern.parse::<Pattern>().unwrap().size(),
            "{pattern} became {found}"
        );
    }
}

#[test]
fn any_service_id_is_storable_as_text() {
    let ids = [
        "<&Cart as Add<(u8, u8)>>::add",
        "<fn() -> u8 as Job>::run",
        "dyn Shape::area",
        "shop::Cart::r#type",
        "ε",
    ];
    let pattern = Pattern::Sequence(ids.map(|id| Pattern::Call(id.into()).optional()).to_vec());
    assert_eq!(pattern.to_string().parse(), Ok(pattern));
    for (text, flaw) in [
        ("(a b", "not closed"),
        ("a b)", "closes nothing"),
        ("a | | b", "missing"),
        ("", "missing"),
        ("a**", "missing"),
    ] {
        assert!(
            text.parse::<Pattern>().unwrap_err().contains(flaw),
            "{text}"
        );
    }
}

#[test]
fn the_papers_suites_satisfy_their_criteria() {
    let suites: [(Criterion, &[&str]); 6] = [
        (Alphabet, &["abc"]),
        (Operator, &["bb", "abc", "aabb"]),
        (Expression, &["bb", "bc", "abb", "abc", "aabb", "aabc"]),
        (Node, &["bb"]),
        (Edge, &["abb", "abc"]),
        (Path, &["bb", "bc", "abb", "abc"]),
    ];
    for (criterion, suite) in suites {
        assert_eq!(
            check("a* b (b | c)", criterion, suite),
            [""; 0],
            "{criterion}"
        );
        assert_ne!(
            check("a* b (b | c)", criterion, &suite[1..]),
            [""; 0],
            "{criterion}"
        );
    }
}

#[test]
fn operator_does_not_subsume_edge() {
    assert_eq!(check("(c i?)*", Operator, &["", "c", "cici"]), [""; 0]);
    assert_eq!(
        check("(c i?)*", Edge, &["", "c", "cici"]),
        ["`c` after `c`"]
    );
}

/// A path may go round the expression's loop three times and still visit no state twice.
#[test]
fn expression_does_not_subsume_path() {
    let pattern = "(a x? | b y? | c z?)*";
    let sentences = parse_tree::sentences(&pattern.parse().unwrap(), MANY);
    assert_eq!(
        missing(&classifier(pattern), Expression, &sentences),
        [""; 0]
    );
    assert!(missing(&classifier(pattern), Path, &sentences).contains(&"`a b c`".to_owned()));
}

#[test]
fn a_criterion_that_explodes_says_so() {
    let wide = classifier("(a | b) (c | d) (e | f) (g | h) (i | j) (k | l) (m | n) (o | p)");
    for (criterion, is_all) in [
        (Expression, false),
        (Path, false),
        (Operator, true),
        (Edge, true),
    ] {
        let goals = wide.all_goals(criterion, 64);
        assert_eq!(
            (goals.0.len() <= 65, goals.1),
            (true, is_all),
            "{criterion}"
        );
    }
}

fn random_pattern(rng: &mut Rng, depth: usize) -> Pattern {
    let part = |rng: &mut Rng| random_pattern(rng, depth - 1);
    match if depth == 0 { 0 } else { rng.u8(..8) } {
        0 => Pattern::Call(rng.char('a'..='e').to_string().into()),
        1..=3 => Pattern::Sequence(vec![part(rng), part(rng)]),
        4 => Pattern::Choice(vec![part(rng), part(rng)]),
        5 => Pattern::Optional(Box::new(part(rng))),
        6 => Pattern::Plus(Box::new(part(rng))),
        _ => Pattern::Star(Box::new(part(rng))),
    }
}

fn random_trace(rng: &mut Rng, automaton: &Automaton) -> Vec<Symbol> {
    let (mut state, mut trace) = (&automaton.states[0], Vec::new());
    while !state.accepts || (!state.next.is_empty() && rng.u8(..3) > 0) {
        let (symbol, to) = rng.choice(&state.next).unwrap();
        trace.push(symbol.clone());
        state = &automaton.states[*to];
    }
    trace
}

#[test]
fn the_pattern_has_the_language_of_its_automaton_and_is_storable_as_text() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1_500 {
        let original = random_pattern(&mut rng, 4);
        let language = Language::new(original.automaton().unwrap()).unwrap();
        let pattern = language.pattern.unwrap();
        assert_eq!(
            automaton(&pattern.to_string()),
            language.automaton,
            "{original} became {pattern}"
        );
    }
}

#[test]
fn learning_depends_neither_on_order_nor_on_shards_and_accepts_what_it_saw() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let source = random_pattern(&mut rng, 4).automaton().unwrap();
        let mut traces: Vec<_> = (0..8).map(|_| random_trace(&mut rng, &source)).collect();
        let whole = grams(&traces);
        rng.shuffle(&mut traces);
        let (first, second) = traces.split_at(rng.usize(..8));
        assert_eq!(Grams(&grams(first).0 | &grams(second).0), whole);
        for source in [None, Some(&source)] {
            let learned = Language::learned(&whole, source).unwrap().automaton;
            assert!(traces.iter().all(|trace| learned.accepts(trace)));
            assert_eq!(learned.grams(), whole);
        }
    }
}

/// Each suite is a random one with nothing to spare, so that the weaker criterion is not met by luck.
#[test]
fn each_true_subsumption_holds() {
    let pairs = [
        (Expression, Operator),
        (Operator, Alphabet),
        (Path, Edge),
        (Edge, Node),
        (Edge, Alphabet),
        (InteractionChange, Edge),
        (InteractionFrequency, InteractionChange),
    ];
    let (mut rng, mut checked) = (Rng::with_seed(3), [0; 7]);
    for _ in 0..250 {
        let source = random_pattern(&mut rng, 3).automaton().unwrap();
        let traces: Vec<_> = (0..120).map(|_| random_trace(&mut rng, &source)).collect();
        for ((stronger, weaker), checked) in pairs.into_iter().zip(&mut checked) {
            // The run-time criteria know only the grams.
            let source = Some(&source).filter(|_| !stronger.is_run_time());
            let language = Language::learned(&grams(&traces), source).unwrap();
            let classifier = Classifier::new(language.clone());
            let (goals, is_all) = classifier.all_goals(stronger, 60);
            let mut open: BTreeSet<String> = goals.into_iter().collect();
            let mut suite = traces.clone();
            suite.retain(|trace| {
                classifier
                    .goals_of(stronger, trace)
                    .iter()
                    .filter(|goal| open.remove(*goal))
                    .count()
                    > 0
            });
            // A language with no call has no edge to ask for a test.
            if is_all && open.is_empty() && !suite.is_empty() {
                *checked += 1;
                assert_eq!(
                    missing(&classifier, weaker, &suite),
                    [""; 0],
                    "{stronger} on {:?}",
                    language.pattern
                );
            }
        }
    }
    assert!(checked.iter().all(|count| *count >= 100), "{checked:?}");
}
