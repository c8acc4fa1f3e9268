//! The interpreter and the compiled code get the same inputs, and must give the same results.

use std::fmt::Debug;
use std::panic::{UnwindSafe, catch_unwind};
use std::rc::Rc;

use fastrand::Rng;
use selftest::value::Value;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;

use super::{corpus, idioms};
use crate::Judge;
use crate::Outcome;
use crate::Request;
use crate::World;
use crate::machine::inputs::Source;
use crate::paths;
use crate::run::{Ending, Runner};

const ROUNDS: usize = 150;

trait Input: Clone + Debug + UnwindSafe {
    fn random(rng: &mut Rng) -> Self;
    fn read(value: &Value) -> Self;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Input for $ty {
            fn random(rng: &mut Rng) -> $ty {
                match rng.u8(..6) {
                    0 => [<$ty>::MIN, <$ty>::MAX, !0][rng.usize(..3)],
                    1 | 2 => rng.u128(..) as $ty,
                    _ => rng.i8(-3..12) as $ty,
                }
            }

            fn read(value: &Value) -> $ty {
                value.to_string().parse().unwrap()
            }
        }
    )*};
}

integers!(u8 i8 i16 i32 u64 u128 i128);

impl Input for bool {
    fn random(rng: &mut Rng) -> bool {
        rng.bool()
    }

    fn read(value: &Value) -> bool {
        *value == Value::Bool(true)
    }
}

impl Input for f64 {
    fn random(rng: &mut Rng) -> f64 {
        [
            f64::NAN,
            f64::INFINITY,
            -0.0,
            2.5,
            1e300,
            rng.f64() * 600.0 - 300.0,
            rng.f64(),
        ][rng.usize(..7)]
    }

    fn read(value: &Value) -> f64 {
        let Value::Float(bits) = value else {
            panic!("{value} is no float")
        };
        f64::from_bits(*bits)
    }
}

impl Input for String {
    fn random(rng: &mut Rng) -> String {
        (0..rng.usize(..7))
            .filter_map(|_| rng.choice(Vec::from_iter("1119 aaZ-,.é€\n😀".chars())))
            .collect()
    }

    fn read(value: &Value) -> String {
        let Value::Str(text) = value else {
            panic!("{value} is no text")
        };
        text.clone()
    }
}

impl Input for Vec<i16> {
    fn random(rng: &mut Rng) -> Vec<i16> {
        (0..rng.usize(..6)).map(|_| i16::random(rng)).collect()
    }

    fn read(value: &Value) -> Vec<i16> {
        value.children().map(i16::read).collect()
    }
}

/// Random inputs try the interpreter's values. Those that exploration finds try its terms too.
fn disagreement<A: Input, B: Input, R: Debug>(
    world: &World,
    name: &str,
    compiled: fn(A, B) -> R,
) -> Option<String> {
    let (subject, judge) = (world.subject, Judge::new(world.subject));
    let instance = Instance::invent(subject, subject.by_id[name], None);
    let differs = |a: A, b: B, ours: Result<&Value, &String>| {
        let call = format!("{name}({a:?}, {b:?})");
        let theirs = catch_unwind(move || compiled(a, b))
            .map(|result| Value::from_debug(&format!("{result:?}")))
            .ok();
        match (ours, &theirs) {
            (Ok(ours), Some(theirs))
                if judge.agrees(ours, theirs)
                    && !ours.to_string().contains(&format!(" {},", Value::Opaque)) =>
            {
                None
            }
            (Err(_), None) => None,
            _ => Some(format!(
                "{call}\n  interpreted: {:?}\n     compiled: {:?}",
                ours.map(Value::to_string),
                theirs.map(|theirs| theirs.to_string())
            )),
        }
    };
    let (mut runner, mut rng) = (
        Runner::new(world, Rc::new(instance.clone()), vec![true; 2]),
        Rng::with_seed(5),
    );
    let mut inputs: Vec<(A, B)> = (0..ROUNDS)
        .map(|_| (A::random(&mut rng), B::random(&mut rng)))
        .collect();
    let source = |(a, b): &(A, B)| Source {
        seeds: [format!("{a:?}"), format!("{b:?}")]
            .map(|text| Value::from_debug(&text))
            .into(),
        ..Source::default()
    };
    // A run that panics early cannot teach the types that later lines give.
    inputs[..ROUNDS / 5]
        .iter()
        .for_each(|input| _ = runner.run(&source(input)));
    let random = inputs.drain(..).find_map(|input| {
        let run = runner.run(&source(&input));
        match (&run.ending, run.log.doubts.first()) {
            (Ending::Returned(value), None) => differs(input.0, input.1, Ok(value)),
            (Ending::Panicked(message, _), None) => differs(input.0, input.1, Err(message)),
            other => Some(format!("{name}{input:?} was not understood: {other:?}")),
        }
    });
    random.or_else(|| {
        paths(subject, &instance, &Request::default())
            .iter()
            .find_map(|path| {
                let (a, b) = path
                    .inputs
                    .as_ref()
                    .map(|inputs| (A::read(&inputs[0]), B::read(&inputs[1])))?;
                match &path.outcome {
                    Outcome::Returns(value) => differs(a, b, Ok(value)),
                    Outcome::Panics(message, _) => differs(a, b, Err(message)),
                    _ => None,
                }
            })
    })
}

macro_rules! assert_all_agree {
    ($corpus:ident: $($name:ident)*) => {
        let subject = Subject::of_source(include_str!(concat!(stringify!($corpus), ".rs")));
        let world = World::new(&subject);
        let found = [$(disagreement(&world, stringify!($name), $corpus::$name)),*];
        let found: Vec<String> = found.into_iter().flatten().collect();
        assert!(found.is_empty(), "{}", found.join("\n"));
    };
}

#[test]
fn the_interpreter_agrees_with_the_compiled_constructs() {
    assert_all_agree!(corpus: arithmetic modes euclid bits wide floats inference patterns loops references traits errors texts slicing formats vectors chains maps sharing);
}

#[test]
fn the_interpreter_agrees_with_the_compiled_idioms() {
    assert_all_agree!(idioms: signs ties backwards laziness copies scopes binding objects pieces ordered mixed shadowing);
}
