//! Terms as syn-serde trees, in which `v0`, `v1`, … are a conversation's variables.
//!
//! syn-serde panics on trees that syn could not have made. So it writes them, and a stranger's tree is
//! read here, node by node, into a term whose sorts are checked.

use selftest_source::term::{Op, Sort, Term, show};
use serde_json::Value;
use syn_serde::Syn;

use super::Said;

const DEEPEST: usize = 24;
const MOST_NODES: usize = 1000;

const SYMBOLS: [(Op, &str); 13] = [
    (Op::Add, "+"),
    (Op::Sub, "-"),
    (Op::Mul, "*"),
    (Op::Div, "/"),
    (Op::Rem, "%"),
    (Op::And, "&"),
    (Op::Or, "|"),
    (Op::Xor, "^"),
    (Op::Shl, "<<"),
    (Op::Shr, ">>"),
    (Op::Eq, "=="),
    (Op::Lt, "<"),
    (Op::Le, "<="),
];
const FUNCTIONS: [(Op, &str); 11] = [
    (Op::AddOverflows, "add_overflows"),
    (Op::SubOverflows, "sub_overflows"),
    (Op::MulOverflows, "mul_overflows"),
    (Op::Choose, "choose"),
    (Op::Abs, "abs"),
    (Op::Sqrt, "sqrt"),
    (Op::Floor, "floor"),
    (Op::Ceil, "ceil"),
    (Op::Round, "round"),
    (Op::Trunc, "trunc"),
    (Op::IsSignNegative, "is_sign_negative"),
];

/// Whether the term is exact, and small enough for a contract.
pub fn is_storable(term: &Term) -> bool {
    fn fits(term: &Term, depth: usize, room: &mut usize) -> bool {
        *room = room.saturating_sub(1 + usize::from(term.args.is_empty()));
        let is_known = term.args.is_empty()
            || matches!(term.op, Op::Cast | Op::Labelled)
            || is_defined(term.op, &term.args);
        is_known
            && *room > 0
            && depth + 2 < DEEPEST
            && term.args.iter().all(|arg| fits(arg, depth + 1, room))
    }
    !term.is_sampled && fits(term, 0, &mut { MOST_NODES })
}

pub fn constant(sort: Sort, bits: u128) -> String {
    match sort {
        Sort::Bool => (bits != 0).to_string(),
        Sort::Char => format!("({bits}u32 as char)"),
        Sort::Float(width) => format!("from_bits({bits}u{width})"),
        Sort::Signed(_) => format!("{}{sort}", sort.extended(bits)),
        Sort::Unsigned(_) => format!("{bits}{sort}"),
    }
}

fn source(term: &Term, variables: &[Term]) -> String {
    let args: Vec<String> = term.args.iter().map(|arg| source(arg, variables)).collect();
    let named = |table: &[(Op, &'static str)]| {
        table
            .iter()
            .find(|(op, _)| *op == term.op)
            .map(|(_, name)| *name)
    };
    match (term.op, named(&SYMBOLS), named(&FUNCTIONS)) {
        (_, Some(symbol), _) => format!("({} {symbol} {})", args[0], args[1]),
        (_, _, Some(name)) => format!("{name}({})", itertools::join(args, ", ")),
        (Op::Variable, ..) => format!(
            "v{}",
            variables
                .iter()
                .position(|known| known.id == term.id)
                .unwrap_or_default()
        ),
        (Op::Labelled, ..) => format!("meaning({}, {:?})", args[0], show(term, 0)),
        (Op::Not, ..) => format!("!{}", args[0]),
        (Op::Neg, ..) => format!("-{}", args[0]),
        (Op::Cast, ..) => format!("({} as {})", args[0], term.sort),
        _ => constant(term.sort, term.bits),
    }
}

pub fn write(said: &Said, variables: &[Term]) -> Value {
    let text = match said {
        Said::Term(term) => source(term, variables),
        Said::Text(text) => format!("{text:?}"),
        Said::Whole(root) => format!("whole({root:?})"),
    };
    let syntax = match syn2::parse_str(&text).expect("a term is an expression") {
        syn2::Expr::Paren(inner) => *inner.expr,
        other => other,
    };
    serde_json::to_value(syntax.to_adapter()).expect("syntax is plain data")
}

/// `None` for anything but what [`write`] gives.
pub fn read(tree: &Value, variables: &[Term]) -> Option<Said> {
    if let Some(("whole", [root])) = call(tree) {
        return text(root).map(Said::Whole);
    }
    text(tree).map(Said::Text).or_else(|| {
        Reader {
            variables,
            room: MOST_NODES,
        }
        .term(tree, 0)
        .map(Said::Term)
    })
}

fn name(tree: &Value) -> Option<&str> {
    match &tree["path"]["segments"].as_array()?[..] {
        [only] => only["ident"].as_str(),
        _ => None,
    }
}

fn call(tree: &Value) -> Option<(&str, &[Value])> {
    Some((
        name(&tree["call"]["func"])?,
        tree["call"]["args"].as_array()?,
    ))
}

fn text(tree: &Value) -> Option<String> {
    // Only a text is given to the parser, which would follow brackets to any depth.
    let literal = tree["lit"]["str"]
        .as_str()
        .filter(|literal| literal.starts_with('"'))?;
    match syn::Lit::new(literal.parse().ok()?) {
        syn::Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}

struct Reader<'r> {
    variables: &'r [Term],
    room: usize,
}

impl Reader<'_> {
    fn term(&mut self, tree: &Value, depth: usize) -> Option<Term> {
        let (kind, node) = tree
            .as_object()
            .filter(|node| node.len() == 1 && depth <= DEEPEST)?
            .iter()
            .next()?;
        if kind == "paren" {
            return self.term(&node["expr"], depth);
        }
        self.room = self.room.checked_sub(1)?;
        let mut inner = |tree: &Value| self.term(tree, depth + 1);
        match kind.as_str() {
            "lit" => literal(node),
            "path" => self
                .variables
                .get(name(tree)?.strip_prefix('v')?.parse::<usize>().ok()?)
                .cloned(),
            "unary" => {
                let op = named(&[(Op::Not, "!"), (Op::Neg, "-")], node["op"].as_str()?)?;
                apply(op, &[inner(&node["expr"])?])
            }
            "binary" => {
                let op = named(&SYMBOLS, node["op"].as_str()?)?;
                apply(op, &[inner(&node["left"])?, inner(&node["right"])?])
            }
            "cast" => {
                let (term, sort) = (inner(&node["expr"])?, Sort::of_rust(name(&node["ty"])?)?);
                (sort != Sort::Bool && (sort != Sort::Char || term.sort.is_integer()))
                    .then(|| term.cast(sort))
            }
            _ => match call(tree)? {
                ("meaning", [term, label]) => Some(inner(term)?.labelled(
                    text(label)?.replace(selftest_base::text::is_unprintable, " "),
                    None,
                )),
                ("from_bits", [bits]) => {
                    let bits = inner(bits).filter(|bits| {
                        bits.is_constant() && matches!(bits.sort, Sort::Unsigned(32 | 64))
                    })?;
                    Some(Term::constant(Sort::Float(bits.sort.width()), bits.bits))
                }
                (function, args) => {
                    let op = named(&FUNCTIONS, function)?;
                    apply(op, &args.iter().map(inner).collect::<Option<Vec<_>>>()?)
                }
            },
        }
    }
}

/// The operation that the table spells in this way.
fn named(table: &[(Op, &str)], spelling: &str) -> Option<Op> {
    let (op, _) = table.iter().find(|(_, known)| *known == spelling)?;
    Some(*op)
}

fn literal(node: &Value) -> Option<Term> {
    if let Some(value) = node["bool"].as_bool() {
        return Some(Term::bool(value));
    }
    let text = node["int"].as_str()?;
    let (digits, suffix) = text.split_at(text.find(['i', 'u'])?);
    let (bits, sort) = (digits.parse::<u128>().ok()?, Sort::of_rust(suffix)?);
    (bits <= sort.mask()).then(|| Term::constant(sort, bits))
}

/// Whether the solver has the operation for these operands.
fn is_defined(op: Op, args: &[Term]) -> bool {
    let Some(sort) = args.last().map(|last| last.sort) else {
        return false;
    };
    match (op, args) {
        (Op::Choose, [test, then, _]) => test.sort == Sort::Bool && then.sort == sort,
        (_, [left, _]) if left.sort != sort => false,
        (Op::Eq | Op::Lt | Op::Le, [_, _]) => true,
        (Op::Not, [_]) | (Op::And | Op::Or | Op::Xor, [_, _]) => {
            sort.is_integer() || sort == Sort::Bool
        }
        (Op::Neg, [_]) | (Op::Add | Op::Sub | Op::Mul | Op::Div, [_, _]) => {
            sort.is_integer() || sort.is_float()
        }
        (
            Op::Rem | Op::Shl | Op::Shr | Op::AddOverflows | Op::SubOverflows | Op::MulOverflows,
            [_, _],
        ) => sort.is_integer(),
        (
            Op::Abs | Op::Sqrt | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::IsSignNegative,
            [_],
        ) => sort.is_float(),
        _ => false,
    }
}

fn apply(op: Op, args: &[Term]) -> Option<Term> {
    is_defined(op, args).then(|| match args {
        [test, then, otherwise] => test.choose(then, otherwise),
        [left, right] => left.binary(op, right),
        _ => args[0].unary(op),
    })
}
