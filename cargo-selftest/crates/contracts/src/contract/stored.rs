//! A contract as the store has it. It is a stranger's data, so reading it checks and bounds everything.

use std::collections::BTreeMap;
use std::hash::Hasher;

use itertools::Itertools;
use selftest_base::hash::hash;
use selftest_base::text::is_unprintable;
use selftest_source::term::{Domain, Sort, Term};
use selftest_symbolic::LONGEST;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::form::{Form, Layout, Record};
use super::{
    Call, Contract, Conversation, Ending, Key, Operation, Said, Step, fingerprint, holder,
    predicate,
};

pub const VERSION: u32 = 1;
const CHECKSUM: &str = "checksum";
pub const MOST_BYTES: u64 = 8 << 20;
pub const MOST_CONVERSATIONS: usize = 1000;
pub const MOST_STEPS: usize = 400;
const MOST_OPERATIONS: usize = 500;
const MOST_VARIABLES: usize = 5000;
const LONGEST_TEXT: usize = 32 << 10;

pub use predicate::is_storable;

/// The operations `O`, variables `V` and steps `S` are each written on one line, so that a diff
/// shows which one changed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<O, V, S> {
    version: u32,
    provider: String,
    consumer: String,
    consumer_version: String,
    owner: Option<String>,
    gaps: Vec<String>,
    operations: Vec<O>,
    conversations: Vec<Talk<V, S>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Talk<V, S> {
    service: String,
    variables: Vec<V>,
    steps: Vec<S>,
    ending: Ending,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Variable {
    name: String,
    #[serde(rename = "type")]
    sort: Sort,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variants: Vec<String>,
    /// Its bits, which may be too many for a JSON number.
    example: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Line {
    Given {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        guards: Vec<usize>,
        holds: Value,
    },
    Call {
        operation: usize,
        answer: String,
        arguments: BTreeMap<String, Value>,
    },
    Unknown(String),
}

fn on_one_line(value: impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(&value).expect("a contract is plain data")
}

pub fn write(contract: &Contract) -> String {
    let talk = |conversation: &Conversation| {
        let variables = conversation.variables();
        let tree = |said: &Said| predicate::write(said, &variables);
        let line = |step: &Step| match step {
            Step::Given { term, bars } => Line::Given {
                guards: bars.clone(),
                holds: tree(&Said::Term(term.clone())),
            },
            Step::Call(call) => Line::Call {
                operation: call.operation,
                answer: call.answer.clone(),
                arguments: call
                    .arguments
                    .iter()
                    .map(|(name, said)| (name.clone(), tree(said)))
                    .collect(),
            },
            Step::Unknown(reason) => Line::Unknown(reason.clone()),
        };
        let variable = |term: &Term| Variable {
            name: term.name.as_deref().unwrap_or_default().to_owned(),
            sort: term.sort,
            variants: if let Domain::Variant(names) = &term.domain {
                names.to_vec()
            } else {
                Vec::new()
            },
            example: term.bits.to_string(),
        };
        Talk {
            service: conversation.service.clone(),
            variables: variables.iter().map(variable).map(on_one_line).collect(),
            steps: conversation
                .steps
                .iter()
                .map(line)
                .map(on_one_line)
                .collect(),
            ending: conversation.ending,
        }
    };
    let file = File {
        version: VERSION,
        provider: contract.key.provider.clone(),
        consumer: contract.key.consumer.clone(),
        consumer_version: contract.key.version.clone(),
        owner: contract.owner.clone(),
        gaps: contract.gaps.clone(),
        operations: contract.operations.iter().map(on_one_line).collect(),
        conversations: contract.conversations.iter().map(talk).collect(),
    };
    sealed(&file)
}

/// Tells contracts apart by what they promise. Examples and recorded calls differ from machine to machine.
pub fn digest(contract: &Contract) -> String {
    let mut prints: Vec<u64> = contract
        .paths()
        .map(|found| fingerprint(&found.steps, found.ending))
        .collect();
    prints.sort_unstable();
    let text = format!(
        "{prints:?} {} {}",
        on_one_line(&contract.operations),
        contract.gaps.len()
    );
    format!("{:016x}", hash(text))
}

fn is_plain(value: &Value) -> bool {
    let is_plain_text = |text: &str| text.len() <= LONGEST_TEXT && !text.contains(is_unprintable);
    match value {
        Value::String(text) => is_plain_text(text),
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(entries) => entries
            .iter()
            .all(|(key, value)| is_plain_text(key) && is_plain(value)),
        _ => true,
    }
}

fn checksum(content: &Value) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(content.to_string().as_bytes());
    format!("{:016x}", hasher.finish())
}

/// A file of the store, with a checksum that does not depend on its spacing.
pub fn sealed(content: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(content).expect("it is plain data");
    let sum = checksum(&serde_json::from_str(&text).expect("it was just written"));
    format!("{{\n  \"{CHECKSUM}\": \"{sum}\",{}\n", &text[1..])
}

/// JSON of a version that we read. An error completes "it …".
pub fn json(bytes: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(bytes).map_err(|_| "is not UTF-8".to_owned())?;
    let value: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("is not valid JSON: {error}"))?;
    match value["version"].as_u64() {
        Some(version) if version > VERSION.into() => Err(format!(
            "has format version {version}, and this cargo-selftest reads up to version {VERSION}"
        )),
        _ => Ok(value),
    }
}

pub fn unsealed(bytes: &[u8]) -> Result<Value, String> {
    let mut value = json(bytes)?;
    match value
        .as_object_mut()
        .and_then(|fields| fields.remove(CHECKSUM))
    {
        Some(sum) if sum == checksum(&value) => Ok(value),
        Some(_) => Err("was changed after it was written, as its checksum shows".to_owned()),
        None => Err("has no checksum".to_owned()),
    }
}

pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("is not in the format: {error}"))
}

fn at_most(count: usize, most: usize, what: &str) -> Result<(), String> {
    (count <= most)
        .then_some(())
        .ok_or_else(|| format!("has {count} {what}, and the limit is {most}"))
}

pub fn read(bytes: &[u8]) -> Result<Contract, String> {
    let value = Some(unsealed(bytes)?)
        .filter(is_plain)
        .ok_or("holds a text that is too long or has control characters")?;
    let file: File<Operation, Variable, Line> = typed(value)?;
    if file.conversations.is_empty() && file.gaps.is_empty() {
        return Err("has no conversation".to_owned());
    }
    at_most(file.operations.len(), MOST_OPERATIONS, "operations")?;
    at_most(
        file.conversations.len(),
        MOST_CONVERSATIONS,
        "conversations",
    )?;
    for operation in &file.operations {
        let forms = operation.parts.iter().map(|part| &part.form);
        if !forms.chain([&operation.answer]).all(is_well_formed) {
            return Err(format!(
                "gives `{}` a type that none can have",
                operation.name()
            ));
        }
    }
    let conversations = file
        .conversations
        .into_iter()
        .enumerate()
        .map(|(at, talk)| {
            conversation(talk, file.operations.len())
                .map_err(|flaw| format!("{flaw}, in conversation {}", at + 1))
        });
    Ok(Contract {
        conversations: conversations.collect::<Result<_, _>>()?,
        key: Key {
            provider: file.provider,
            consumer: file.consumer,
            version: file.consumer_version,
        },
        owner: file.owner,
        operations: file.operations,
        gaps: file.gaps,
    })
}

fn is_well_formed(form: &Form) -> bool {
    let is_whole = |record: &Record| {
        (record.layout != Layout::Newtype || record.only().is_some())
            && record
                .fields
                .iter()
                .all(|field| is_well_formed(&field.form))
    };
    match form {
        Form::Option(inner) | Form::List(inner) | Form::Limited(inner, _) => is_well_formed(inner),
        Form::Map(entry) => {
            matches!(&**entry, Form::Struct(pair) if pair.fields.len() == 2 && is_whole(pair))
        }
        Form::Struct(record) => is_whole(record),
        Form::Enum(choice) => !choice.variants.is_empty() && choice.variants.iter().all(is_whole),
        _ => true,
    }
}

fn variable(stored: Variable) -> Option<Term> {
    let (name, sort, variants) = (stored.name, stored.sort, stored.variants);
    let (bits, text) = (stored.example.parse::<u128>().ok()?, holder(&name));
    let (domain, wanted, end) = match &name[text.len()..] {
        "" if variants.is_empty() => (Domain::Any, sort, sort.mask()),
        "" => (
            Domain::Variant(variants[..].into()),
            Sort::U32,
            variants.len() as u128 - 1,
        ),
        ".len()" => (Domain::Length, Sort::USIZE, LONGEST as u128),
        ".chars().count()" => (
            Domain::Characters(text.into()),
            Sort::USIZE,
            LONGEST as u128,
        ),
        byte => {
            let at = byte
                .strip_prefix(".as_bytes()[")?
                .strip_suffix(']')?
                .parse()
                .ok()
                .filter(|&at| at < LONGEST)?;
            (
                Domain::Byte {
                    text: text.into(),
                    at,
                },
                Sort::U8,
                u8::MAX.into(),
            )
        }
    };
    (sort == wanted && bits <= end)
        .then(|| Term::variable(name.as_str().into(), sort, domain, bits))
}

fn conversation(talk: Talk<Variable, Line>, operations: usize) -> Result<Conversation, String> {
    at_most(talk.steps.len(), MOST_STEPS, "steps")?;
    at_most(talk.variables.len(), MOST_VARIABLES, "variables")?;
    let variables: Option<Vec<Term>> = talk.variables.into_iter().map(variable).collect();
    let is_unique = |all: &Vec<Term>| all.iter().map(|term| term.id).all_unique();
    let variables = variables
        .filter(is_unique)
        .ok_or("has a variable that comes twice or does not fit its type")?;
    let step = |line: Line| {
        Some(match line {
            Line::Given { guards, holds } => match predicate::read(&holds, &variables)? {
                Said::Term(term) if term.sort == Sort::Bool => Step::Given { term, bars: guards },
                _ => return None,
            },
            Line::Call {
                operation,
                answer,
                arguments,
            } if operation < operations => {
                let arguments = arguments
                    .into_iter()
                    .map(|(name, tree)| Some((name, predicate::read(&tree, &variables)?)));
                Step::Call(Call {
                    operation,
                    answer,
                    arguments: arguments.collect::<Option<_>>()?,
                })
            }
            Line::Call { .. } => return None,
            Line::Unknown(reason) => Step::Unknown(reason),
        })
    };
    let steps = talk.steps.into_iter().enumerate().map(|(at, line)| {
        step(line).ok_or_else(|| {
            format!(
                "has something that is no predicate or no known call at step {}",
                at + 1
            )
        })
    });
    let conversation = Conversation {
        service: talk.service,
        steps: steps.collect::<Result<_, _>>()?,
        ending: talk.ending,
    };
    if conversation.calls().next().is_none() {
        return Err("has no call".to_owned());
    }
    Ok(conversation)
}
