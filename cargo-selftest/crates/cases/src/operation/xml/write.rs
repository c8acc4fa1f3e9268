//! From a document to its text, which is the same for the same suite.

use std::collections::BTreeMap;

use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesStart, BytesText, Event};

use super::{Document, SCHEMA_FILE, VERSION, word};
use crate::case::Standing;
use crate::history::results::{Entry, Run};
use crate::operation::{Arg, Call, Code, Kind, Operation, Outcome, Written};
use crate::suite::is_default;
use crate::suite::spec::{Header, Implementation, Spec};

struct Tag {
    start: BytesStart<'static>,
    text: String,
    children: Vec<Tag>,
}

/// Replaces the characters that XML cannot hold. Only a test's output can have them, since values
/// are quoted.
fn escaped(text: &str) -> String {
    let is_illegal =
        |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    partial_escape(text.replace(is_illegal, "\u{fffd}")).replace('\r', "&#13;")
}

impl Tag {
    fn new(name: &str) -> Tag {
        Tag {
            start: BytesStart::new(name.to_owned()),
            text: String::new(),
            children: Vec::new(),
        }
    }

    fn named(tag: &str, name: &str) -> Tag {
        Tag::new(tag).with("Name", Some(name))
    }

    fn holding(tag: &str, text: &str) -> Tag {
        Tag {
            text: text.to_owned(),
            ..Tag::new(tag)
        }
    }

    fn with(mut self, name: &str, value: Option<impl AsRef<str>>) -> Tag {
        if let Some(value) = value {
            let value = escaped(value.as_ref())
                .replace('"', "&quot;")
                .replace('\n', "&#10;")
                .replace('\t', "&#9;");
            self.start
                .push_attribute((name.as_bytes(), value.as_bytes()));
        }
        self
    }

    fn flag(self, name: &str, is_set: bool) -> Tag {
        self.with(name, is_set.then_some("y"))
    }

    fn and(mut self, children: impl IntoIterator<Item = Tag>) -> Tag {
        self.children.extend(children);
        self
    }

    fn and_texts<'t>(self, tag: &str, texts: impl IntoIterator<Item = &'t String>) -> Tag {
        self.and(texts.into_iter().map(|text| Tag::holding(tag, text)))
    }

    /// Adds a child for each entry, with the key as its `Name`.
    fn and_named_texts(self, tag: &str, texts: &BTreeMap<String, String>) -> Tag {
        let child = |(name, text): (_, &String)| Tag::holding(tag, text).with("Name", Some(name));
        self.and(texts.iter().map(child))
    }

    fn write(&self, out: &mut Writer<Vec<u8>>) -> std::io::Result<()> {
        if self.text.is_empty() && self.children.is_empty() {
            return out.write_event(Event::Empty(self.start.borrow()));
        }
        out.write_event(Event::Start(self.start.borrow()))?;
        if !self.text.is_empty() {
            out.write_event(Event::Text(BytesText::from_escaped(escaped(&self.text))))?;
        }
        self.children
            .iter()
            .try_for_each(|child| child.write(out))?;
        out.write_event(Event::End(self.start.to_end()))
    }
}

pub fn write(document: &Document) -> String {
    let Document { spec, runs, .. } = document;
    let interfaces = spec.interfaces.iter().map(|interface| {
        Tag::named("Interface", &interface.name).and_texts("TestSetName", &interface.sets)
    });
    let mut sorted = Vec::from_iter(&document.operations);
    sorted.sort_by_key(|operation| (&operation.name, &operation.id));
    let filed = sorted
        .into_iter()
        .map(|one| (&*one.set, one.group.as_deref(), operation(one)));
    let root = Tag::new("Component")
        .with("Name", spec.name.as_ref())
        .with("FormatVersion", Some(VERSION.to_string()))
        .with(
            "xmlns:xsi",
            Some("http://www.w3.org/2001/XMLSchema-instance"),
        )
        .with("xsi:noNamespaceSchemaLocation", Some(SCHEMA_FILE))
        .and((!is_default(&spec.header)).then(|| header(&spec.header)))
        .and(spec.implementations.iter().map(implementation))
        .and(interfaces)
        .and(in_sets(["TestSet", "TestGroup"], filed))
        .and((!runs.is_empty()).then(|| result_set(spec, runs)));
    let mut out = Writer::new_with_indent(Vec::new(), b' ', 2);
    let declaration = Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None));
    out.write_event(declaration)
        .and_then(|()| root.write(&mut out))
        .expect("it writes to memory");
    String::from_utf8(out.into_inner()).expect("it wrote text") + "\n"
}

fn in_sets<'a>(
    [set_tag, group_tag]: [&str; 2],
    filed: impl Iterator<Item = (&'a str, Option<&'a str>, Tag)>,
) -> Vec<Tag> {
    let mut sets: BTreeMap<&str, BTreeMap<Option<&str>, Vec<Tag>>> = BTreeMap::new();
    for (set, group, tag) in filed {
        let groups = sets.entry(set).or_default();
        groups.entry(group).or_default().push(tag);
    }
    let grouped = |(group, tags): (Option<&str>, Vec<Tag>)| match group {
        Some(group) => vec![Tag::named(group_tag, group).and(tags)],
        None => tags,
    };
    sets.into_iter()
        .map(|(set, groups)| Tag::named(set_tag, set).and(groups.into_iter().flat_map(grouped)))
        .collect()
}

fn header(header: &Header) -> Tag {
    let created = Tag::new("Created")
        .with("Date", header.created.as_ref())
        .with("Ver", header.version.as_ref());
    Tag::new("DocHeader")
        .with("Name", header.name.as_ref())
        .and(header.authors.iter().map(|(name, organisation)| {
            Tag::named("Author", name).with("Org", organisation.as_ref())
        }))
        .and_texts("Copyright", &header.copyright)
        .and((header.created.is_some() || header.version.is_some()).then_some(created))
}

fn implementation(found: &Implementation) -> Tag {
    Tag::named("Implementation", &found.name)
        .with("Lang", Some(&found.language))
        .with("Environ", found.environment.as_ref())
        .with("Version", found.version.as_ref())
        .with("Type", found.type_name.as_ref())
        .and_texts("Source", &found.sources)
        .and_named_texts("Function", &found.functions)
        .and_texts("IntName", &found.interfaces)
}

fn operation(operation: &Operation) -> Tag {
    let generated = operation.generated.iter().map(|generated| {
        Tag::new("Generated")
            .with("Service", Some(&generated.service))
            .with("Standing", Some(word(&generated.standing)))
            .with("Binary", generated.binary.as_ref())
            .and_texts("Covers", &generated.covers)
            .and_texts("Masked", &generated.masked)
    });
    Tag::named("Operation", &operation.name)
        .with("SpecVer", operation.specification.as_ref())
        .with("SWVersion", operation.implementation.as_ref())
        .with("Rejected", operation.rejected.as_ref())
        .with(
            "Features",
            (!operation.features.is_empty()).then(|| operation.features.join(" ")),
        )
        .flag("Tokio", operation.on_tokio)
        .with("Id", operation.id.as_ref())
        .with("Revision", operation.revision.as_ref())
        .and_texts("Purpose", &operation.purpose)
        .and(generated)
        .and(operation.pre.iter().map(|name| Tag::named("Pre", name)))
        .and(operation.calls.iter().map(call))
}

fn call(call: &Call) -> Tag {
    let tag = match (&call.code, call.kind) {
        (Some(own), Kind::Expression) => code(own),
        _ => Tag::named(&word(&call.kind), &call.name).and(call.args.iter().map(arg)),
    };
    tag.with("Function", call.function.as_ref())
        .with("Target", call.target.as_ref())
        .with("Role", call.role.as_ref().map(word))
        .and((!is_default(&call.result)).then(|| outcome(&call.result)))
}

fn code(code: &Code) -> Tag {
    Tag::new("Expression")
        .with("Code", Some(&code.rust))
        .with("Calls", code.calls.as_ref())
        .with("Uses", code.uses.as_ref())
        .and(code.args.iter().map(arg))
}

fn value(tag: &str, written: &Written) -> Tag {
    Tag::holding(tag, &written.text).flag("Quoted", written.quoted)
}

fn arg(arg: &Arg) -> Tag {
    arg.code.as_ref().map(code).unwrap_or_else(|| {
        value("Arg", &arg.value)
            .with("DataType", arg.ty.as_ref())
            .with("source", arg.source.as_ref())
            .with("Access", arg.access.as_ref().map(word))
            .flag("Typed", arg.typed)
    })
}

fn outcome(result: &Outcome) -> Tag {
    let expected = result.expected.iter().map(|expected| {
        value("Exp", &expected.value)
            .with("Way", expected.way.as_ref().map(word))
            .with(
                "Tolerance",
                expected.tolerance.map(|number| format!("{number:?}")),
            )
            .flag("Rejected", expected.rejected)
    });
    let literal = result
        .expected
        .iter()
        .flat_map(|expected| &expected.literal);
    let standing = result
        .standing
        .or(result.name.as_ref().map(|_| Standing::Intermediate));
    Tag::new("Result")
        .with("Name", result.name.as_ref())
        .with("DataType", result.ty.as_ref())
        .flag("Unwrap", result.unwrap)
        .with(
            "Drop",
            result.drops.map(|drops| if drops { "y" } else { "n" }),
        )
        .flag("Save", result.standing.is_some())
        .with("Standing", standing.as_ref().map(word))
        .and(expected)
        .and(literal.map(|literal| Tag::new("Literal").and([arg(literal)])))
}

fn result_set(spec: &Spec, runs: &[Run]) -> Tag {
    let interface_of = |entry: &Entry| {
        let own = spec.interfaces.iter().find(|one| one.has_set(&entry.set));
        own.map(|interface| &interface.name).or(spec.name.as_ref())
    };
    let result = |run: &Run, key: &String, entry: &Entry| {
        let output = entry.output.as_ref();
        Tag::named("OpnRes", &entry.name)
            .with("SWVersion", Some(&run.version))
            .with("Date", Some(&entry.date).filter(|date| !date.is_empty()))
            .with("Verdict", Some(&entry.verdict))
            .with("MaxError", entry.error.map(|error| format!("{error:?}")))
            .with("Id", Some(key))
            .and_named_texts("Actual", &entry.actual)
            .and(output.map(|text| Tag::holding("Output", text.trim())))
    };
    let implementations = runs
        .chunk_by(|one, other| one.implementation == other.implementation)
        .map(|runs| {
            let mut interfaces: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for run in runs {
                for (key, entry) in &run.operations {
                    interfaces.entry(interface_of(entry)).or_default().push((
                        &*entry.set,
                        entry.group.as_deref(),
                        result(run, key, entry),
                    ));
                }
            }
            let interface = |(name, filed): (_, Vec<_>)| {
                Tag::new("IntfceRes")
                    .with("Name", name)
                    .and(in_sets(["TestSetRes", "TestGrpRes"], filed.into_iter()))
            };
            Tag::named("ImpRes", &runs[0].implementation).and(interfaces.into_iter().map(interface))
        });
    Tag::new("ResultSet").and(implementations)
}
