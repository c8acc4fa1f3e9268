//! From the bytes of a file to a document.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::{Error, ParsingOptions};

use super::element::Element;
use super::{Document, VERSION, variant};
use crate::case::Standing;
use crate::history::results::{Entry, PASS, Run};
use crate::operation::{
    Arg, Call, Checked, Code, Expected, Generated, Kind, Line, Mistake, Operation, Outcome, Written,
};
use crate::suite::name_key;
use crate::suite::spec::{Header, Implementation, Interface, Spec};

const CALLS: [&str; 4] = ["Constructor", "MethodCall", "FunctionCall", "Expression"];
/// The limit on nesting, since the parser and all that follows it recurse.
const DEEPEST: usize = 100;

pub fn read(bytes: &[u8]) -> Checked<Document> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let starts: Vec<usize> = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|(at, _)| at + 1))
        .collect();
    let line_at = |offset: usize| Line(starts.partition_point(|start| *start <= offset));
    if let Some(at) = text
        .find('\0')
        .or(text.find('\u{fffd}').filter(|_| is_damaged))
    {
        return Err(Mistake::new(
            line_at(at),
            "this is neither UTF-8 nor UTF-16 with a byte-order mark",
            "save the file as UTF-8",
        ));
    }
    if let Some(at) = too_deep(&text) {
        return Err(Mistake::new(
            line_at(at),
            format!("elements are nested more than {DEEPEST} deep"),
            "close those before it",
        ));
    }
    // With no resolver, nothing outside the file is ever read.
    let options = ParsingOptions {
        allow_dtd: true,
        entity_resolver: None,
        ..ParsingOptions::default()
    };
    // A blank line before the declaration is common, and XML forbids it.
    let start = text.len() - text.trim_start().len();
    let tree = roxmltree::Document::parse_with_options(&text[start..], options).map_err(|error| {
        let line = match error {
            Error::UnclosedRootNode | Error::UnexpectedEndOfStream => line_at(text.trim_end().len()),
            _ => Line(error.pos().row as usize + line_at(start).0 - 1),
        };
        match &error {
            Error::UnknownEntityReference(name, _) => Mistake::new(
                line,
                format!("`&{name};` is not defined in this file, and no other file or address is ever read"),
                "write its text in its place",
            ),
            Error::MalformedEntityReference(_) => Mistake::new(line, "this `&` starts no entity", "write `&amp;` for it"),
            _ => {
                let said = error.to_string().replace(&format!(" at {}", error.pos()), "");
                Mistake::new(line, format!("this is not well-formed XML: {said}"), "correct it; in a text, `<` is written `&lt;`")
            }
        }
    })?;
    let starts: Vec<usize> = starts.iter().map(|at| at.saturating_sub(start)).collect();
    Element::read(tree.root_element(), &starts, component)
}

fn too_deep(text: &str) -> Option<usize> {
    use quick_xml::events::Event;
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(text), 0_usize);
    while depth <= DEEPEST {
        match reader.read_event().ok()? {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof => return None,
            _ => {}
        }
    }
    Some(reader.buffer_position() as usize)
}

fn component(root: &Element) -> Checked<Document> {
    if root.name() != "Component" {
        let help = "see what `cargo selftest export --format xml` writes";
        let name = root.name();
        let cause = format!("a test descriptor is a `Component`, and not a `{name}`");
        return Err(root.mistake(cause, help));
    }
    if let Some(version) = root
        .number("FormatVersion")?
        .filter(|version| *version > VERSION.into())
    {
        let cause = format!(
            "the file has format version {version}, and this cargo-selftest reads up to version {VERSION}"
        );
        return Err(root.mistake(cause, "upgrade cargo-selftest"));
    }
    let name = Some(root.required("Name")?);
    let header = root.one("DocHeader", header)?.unwrap_or_default();
    let mut names = BTreeSet::new();
    let implementations = root.each(&["Implementation"], |element| {
        let found = implementation(element)?;
        check_unique(element, &found.name, &mut names)?;
        Ok(found)
    })?;
    names.clear();
    let interfaces = root.each(&["Interface"], |element| {
        let name = element.required("Name")?;
        check_unique(element, &name, &mut names)?;
        let sets = element.texts("TestSetName")?;
        Ok(Interface { name, sets })
    })?;
    let spec = Spec {
        name,
        header,
        implementations,
        interfaces,
    };
    let mut operations = Vec::new();
    root.each(&["TestSet"], |set| {
        let name = set.required("Name")?;
        set.each(&["TestGroup", "Operation"], |child| {
            let read = |element: &Element, group| operation(element, &name, group, &spec.header);
            if child.name() == "Operation" {
                operations.push(read(child, None)?);
            } else {
                let group = child.required("Name")?;
                operations.extend(
                    child.each(&["Operation"], |element| read(element, Some(group.clone())))?,
                );
            }
            Ok(())
        })
    })?;
    let runs = root.each(&["ResultSet"], |all| all.each(&["ImpRes"], runs))?;
    Ok(Document {
        spec,
        operations,
        runs: runs.into_iter().flatten().flatten().collect(),
    })
}

/// Adds the name to those that are `taken`, and objects if it was there already.
fn check_unique(element: &Element, name: &str, taken: &mut BTreeSet<String>) -> Checked<()> {
    if taken.insert(name_key(name)) {
        return Ok(());
    }
    let cause = format!("there is an earlier `{}` called `{name}`", element.name());
    Err(element.mistake(cause, "give each a name of its own"))
}

fn header(element: &Element) -> Checked<Header> {
    let created = element.one("Created", |created| {
        Ok((created.filled("Date"), created.filled("Ver")))
    })?;
    let (created, version) = created.unwrap_or_default();
    Ok(Header {
        name: element.filled("Name"),
        authors: element.each(&["Author"], |author| {
            Ok((author.required("Name")?, author.filled("Org")))
        })?,
        copyright: element.one("Copyright", |copyright| Ok(copyright.text()))?,
        created,
        version,
    })
}

fn implementation(element: &Element) -> Checked<Implementation> {
    let function = |function: &Element| {
        Ok((
            function.required("Name")?,
            function.text().trim().to_owned(),
        ))
    };
    Ok(Implementation {
        name: element.required("Name")?,
        language: element.required("Lang")?,
        environment: element.filled("Environ"),
        version: element.filled("Version"),
        type_name: element.filled("Type"),
        sources: element.texts("Source")?,
        functions: element.each(&["Function"], function)?.into_iter().collect(),
        interfaces: element.texts("IntName")?,
    })
}

fn operation(
    element: &Element,
    set: &str,
    group: Option<String>,
    header: &Header,
) -> Checked<Operation> {
    let generated = element.one("Generated", |generated| {
        Ok(Generated {
            service: generated.required("Service")?,
            standing: generated.choice("Standing")?.unwrap_or(Standing::Pending),
            binary: generated.filled("Binary"),
            covers: generated.texts("Covers")?,
            masked: generated.texts("Masked")?,
        })
    })?;
    let id = element.filled("Id");
    let features = element.filled("Features").unwrap_or_default();
    Ok(Operation {
        name: element.required("Name")?,
        revision: element.filled("Revision"),
        // One that was exported says so itself if it has a version.
        specification: element
            .filled("SpecVer")
            .or(header.version.clone().filter(|_| id.is_none())),
        id,
        set: set.to_owned(),
        group,
        implementation: element.filled("SWVersion"),
        rejected: element.optional("Rejected"),
        features: features.split_whitespace().map(str::to_owned).collect(),
        on_tokio: element.flag("Tokio")?.unwrap_or(false),
        purpose: element.one("Purpose", |purpose| Ok(purpose.text()))?,
        generated,
        pre: element.each(&["Pre"], |pre| pre.required("Name"))?,
        calls: element.each(&CALLS, call)?,
        line: element.line(),
    })
}

fn call(element: &Element) -> Checked<Call> {
    let kind = variant(element.name()).expect("the names are those of the kinds");
    let mut call = Call {
        kind,
        role: element.choice("Role")?,
        line: element.line(),
        ..Call::default()
    };
    match kind {
        Kind::Expression => call.code = Some(code(element)?),
        _ => (call.name, call.args) = (element.required("Name")?, args(element)?),
    }
    match kind {
        Kind::Constructor => call.function = element.filled("Function"),
        Kind::MethodCall => call.target = Some(element.required("Target")?),
        _ => {}
    }
    call.result = element.one("Result", outcome)?.unwrap_or_default();
    Ok(call)
}

fn code(element: &Element) -> Checked<Code> {
    Ok(Code {
        rust: element.optional("Code").unwrap_or_default(),
        calls: element.filled("Calls"),
        uses: element.filled("Uses"),
        args: args(element)?,
    })
}

fn written(element: &Element) -> Checked<Written> {
    Ok(Written {
        text: element.text(),
        quoted: element.flag("Quoted")?.unwrap_or(false),
    })
}

fn args(parent: &Element) -> Checked<Vec<Arg>> {
    parent.each(&["Arg", "Expression"], |element| {
        let arg = Arg {
            line: element.line(),
            ..Arg::default()
        };
        if element.name() == "Expression" {
            return Ok(Arg {
                code: Some(code(element)?),
                ..arg
            });
        }
        let (source, ty) = (element.filled("source"), element.filled("DataType"));
        let value = written(element)?;
        let arg = Arg {
            access: element.choice("Access")?,
            typed: element.flag("Typed")?.unwrap_or(false),
            ..arg
        };
        match source {
            Some(_) if !value.text.trim().is_empty() => Err(element.mistake(
                "the argument has both a `source` and a value".to_owned(),
                "take one out",
            )),
            Some(_) => Ok(Arg { source, ..arg }),
            None => Ok(Arg { ty, value, ..arg }),
        }
    })
}

fn outcome(element: &Element) -> Checked<Outcome> {
    let literal = element
        .one("Literal", args)?
        .and_then(|mut args| args.pop());
    let expected = element.one("Exp", |exp| {
        Ok(Expected {
            way: exp.choice("Way")?,
            value: written(exp)?,
            tolerance: exp.number("Tolerance")?,
            rejected: exp.flag("Rejected")?.unwrap_or(false),
            literal: literal.clone(),
            line: exp.line(),
        })
    })?;
    let is_saved = element.flag("Save")? == Some(true);
    let standing = match (element.choice("Standing")?, &expected) {
        (Some(Standing::Intermediate), None) => None,
        (None, None) => is_saved.then_some(Standing::Unknown),
        (standing, _) => standing,
    };
    Ok(Outcome {
        name: element.filled("Name"),
        ty: element.filled("DataType"),
        unwrap: element.flag("Unwrap")?.unwrap_or(false),
        drops: element.flag("Drop")?,
        standing,
        expected,
    })
}

fn runs(element: &Element) -> Checked<Vec<Run>> {
    let implementation = element.required("Name")?;
    let mut versions = BTreeMap::<String, BTreeMap<_, _>>::new();
    let mut take = |result: &Element, set: &str, group: Option<&str>| {
        let actual = result.each(&["Actual"], |actual| {
            Ok((actual.required("Name")?, actual.text()))
        })?;
        let entry = Entry {
            name: result
                .filled("Name")
                .unwrap_or(group.unwrap_or(set).to_owned()),
            set: set.to_owned(),
            group: group.map(str::to_owned),
            verdict: result.filled("Verdict").unwrap_or(PASS.to_owned()),
            date: result.filled("Date").unwrap_or_default(),
            actual: actual.into_iter().collect(),
            output: result.one("Output", |output| Ok(output.text()))?,
            error: result.number("MaxError")?,
        };
        let key = result.filled("Id").unwrap_or(entry.name.clone());
        versions
            .entry(result.required("SWVersion")?)
            .or_default()
            .insert(key, entry);
        Ok(())
    };
    element.each(&["IntfceRes"], |interface| {
        // Which interface a set belongs to is said elsewhere.
        interface.optional("Name");
        interface.each(&["TestSetRes"], |set| {
            let name = set.required("Name")?;
            set.each(&["OpnRes"], |result| take(result, &name, None))?;
            set.each(&["TestGrpRes"], |group| {
                let own = group.required("Name")?;
                group.each(&["OpnRes"], |result| take(result, &name, Some(&own)))
            })
        })
    })?;
    let run = |(version, operations)| Run {
        implementation: implementation.clone(),
        version,
        operations,
    };
    Ok(versions.into_iter().map(run).collect())
}
