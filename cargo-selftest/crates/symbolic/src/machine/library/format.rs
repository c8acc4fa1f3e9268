//! `format!`, and the `Formatter` that the crate's own `Display` and `Debug` write to.

use selftest_source::index::body::{Piece, Style};
use selftest_source::term::{Sort, Term};

use super::{Call, chars, text};
use crate::machine::{Flow, Machine, Stop, misfit, unmodelled};
use crate::observed::observe;
use crate::value::{Record, Text, Val};

pub fn format(machine: &mut Machine, args: &[Val], pieces: &[Piece]) -> Flow<Text> {
    let mut whole = Text::of("");
    for piece in pieces {
        let more = match piece {
            Piece::Text(text) => Text::of(text),
            Piece::Value {
                at,
                style,
                width,
                precision,
            } => {
                let mut given =
                    |at: &Option<usize>| at.map(|at| machine.count(&args[at])).transpose();
                let style = Style {
                    width: given(width)?.or(style.width),
                    precision: given(precision)?.or(style.precision),
                    ..style.clone()
                };
                formatted(machine, &args[*at], &style)?
            }
        };
        whole = text::concatenated(machine, &whole, &more)?;
    }
    Ok(whole)
}

/// Makes a `Formatter`. Its fields are the text so far and a position in `Machine::styles`.
pub fn formatter(machine: &mut Machine, style: &Style) -> Val {
    machine.styles.push(style.clone());
    Val::standard(
        "Formatter",
        0,
        [Text::of("").into(), Val::size(machine.styles.len() - 1)],
    )
}

pub fn formatted(machine: &mut Machine, value: &Val, style: &Style) -> Flow<Text> {
    match format_one(machine, value, style) {
        // A contract needs the wording only if something branches on it.
        Err(Stop::Unknown(_)) if machine.listener.is_some() => Ok(Text::derived("", false)),
        text => text,
    }
}

fn format_one(machine: &mut Machine, value: &Val, style: &Style) -> Flow<Text> {
    machine
        .log
        .charge(style.width.unwrap_or(0) + style.precision.unwrap_or(0))?;
    let (value, is_debug) = (value.peeled(), style.kind == "?");
    Ok(match &value {
        Val::Text(text)
            if style.kind.is_empty() && style.width.is_none() && style.precision.is_none() =>
        {
            Text::clone(text)
        }
        Val::Scalar(term) if term.sort == Sort::Char && *style == Style::default() => {
            chars::encoded(machine, term)?
        }
        Val::Text(text) if is_debug => {
            Text::derived(&format!("{:?}", text.now()), text.is_constant())
        }
        Val::Text(text) => {
            let most = style.precision.unwrap_or(usize::MAX);
            let cut = text.now().chars().take(most).collect();
            Text::derived(&padded(cut, style, '<'), text.is_constant())
        }
        Val::Scalar(_) | Val::Open(..) => {
            let term = machine.types.scalar(&value)?;
            Text::derived(&scalar_text(&term, style)?, term.is_constant())
        }
        Val::Record(record) => {
            match own_format(machine, record, if is_debug { "Debug" } else { "Display" }) {
                Some(function) => {
                    let (formatter, place) =
                        (self::formatter(machine, style).cell(), value.clone().cell());
                    machine.call_on(function, &[], &place, vec![formatter.reference()])?;
                    let Val::Record(written) = formatter.get() else {
                        return misfit(&value);
                    };
                    Text::clone(&*machine.text(&written.fields[0].get())?)
                }
                None if is_debug => derived_debug(machine, &value, style)?,
                None => Text::derived(&message_of(record)?, false),
            }
        }
        Val::List(_) if is_debug => derived_debug(machine, &value, style)?,
        _ => return misfit(&value),
    })
}

fn derived_debug(machine: &Machine, value: &Val, style: &Style) -> Flow<Text> {
    if *style != plain_debug() || !has_plain_debug(machine, value, 8) {
        return unmodelled("this `Debug` text");
    }
    Ok(Text::derived(&observe(value).to_string(), false))
}

/// The style of `{:?}`.
fn plain_debug() -> Style {
    Style {
        kind: "?".to_owned(),
        ..Style::default()
    }
}

fn message_of(error: &Record) -> Flow<String> {
    let kind = error
        .fields
        .first()
        .filter(|_| error.is("ParseIntError"))
        .map(|kind| observe(&kind.get()).to_string());
    Ok(match kind.as_deref() {
        Some("Empty") => "cannot parse integer from empty string",
        Some("InvalidDigit") => "invalid digit found in string",
        Some("PosOverflow") => "number too large to fit in target type",
        Some("NegOverflow") => "number too small to fit in target type",
        _ if error.is("TryFromIntError") => "out of range integral type conversion attempted",
        _ => return unmodelled(format_args!("the `Display` of `{}`", error.name())),
    }
    .to_owned())
}

/// Whether its `Debug` is what the value tree prints.
fn has_plain_debug(machine: &Machine, value: &Val, room: usize) -> bool {
    let all = |cells: &[crate::value::Cell]| {
        room > 0
            && cells
                .iter()
                .all(|cell| has_plain_debug(machine, &cell.get(), room - 1))
    };
    match value.peeled() {
        Val::Scalar(term) => term.sort != Sort::Float(32),
        Val::Open(..) | Val::Text(_) => true,
        Val::List(list) => !list.borrow().is_keyed() && all(&list.borrow().items),
        Val::Record(record) => {
            own_format(machine, &record, "Debug").is_none()
                && !matches!(record.name(), "OtherError" | "Interior")
                && !record.name().starts_with("Range")
                && all(&record.fields)
        }
        _ => false,
    }
}

fn own_format(machine: &Machine, record: &Record, trait_name: &str) -> Option<usize> {
    let mut functions = machine.world.methods_of(&record.shape.name, "fmt");
    functions.find(|&position| machine.world.function(position).trait_name() == Some(trait_name))
}

/// `value.fmt(formatter)`.
pub fn format_into(machine: &mut Machine, value: &Val, formatter: &Val) -> Flow<Val> {
    let Val::Record(record) = formatter.peeled() else {
        return misfit(formatter);
    };
    let style = style_of(machine, &record)?;
    let text = formatted(machine, value, &style)?;
    machine.call_method("write_str", formatter.clone(), [text.into()])
}

fn style_of(machine: &mut Machine, formatter: &Record) -> Flow<Style> {
    let at = formatter.fields.get(1).map_or_else(
        || unmodelled("this formatter"),
        |at| machine.count(&at.get()),
    )?;
    Ok(machine.styles[at].clone())
}

pub fn formatter_method(
    machine: &mut Machine,
    call: &Call,
    formatter: &Record,
) -> Flow<Option<Val>> {
    let style = style_of(machine, formatter)?;
    Ok(Some(match (call.name, &call.args[..]) {
        ("write_str" | "write_char" | "write_fmt", [_]) => machine.method(
            call.name,
            &[],
            formatter.fields[0].clone(),
            call.args.clone(),
        )?,
        ("pad", [text]) => {
            let kind = String::new();
            let text = formatted(machine, text, &Style { kind, ..style })?;
            machine.call_method("write_str", call.place.reference(), [text.into()])?
        }
        ("alternate", []) => Val::bool(style.is_alternate),
        ("width", []) => Val::option(style.width.map(Val::size)),
        ("precision", []) => Val::option(style.precision.map(Val::size)),
        ("fill", []) => Term::constant(Sort::Char, style.fill.unwrap_or(' ').into()).into(),
        ("align", []) => Val::option(
            style
                .align
                .and_then(|align| "<>^".find(align))
                .map(|variant| Val::standard("Alignment", variant, [])),
        ),
        // The builders of `Debug` write as they go. Each is the formatter, with what will close it.
        ("debug_struct" | "debug_tuple", [name]) if !style.is_alternate => {
            machine.call_method("write_str", call.place.reference(), [name.clone()])?;
            Val::standard(
                "DebugBuilder",
                0,
                [call.place.reference(), Text::of("").into()],
            )
        }
        _ => return Ok(None),
    }))
}

pub fn builder_method(machine: &mut Machine, call: &Call, builder: &Record) -> Flow<Option<Val>> {
    let formatter = builder.fields[0].get();
    let closing = machine.text(&builder.fields[1].get())?.now();
    let (value, label, (start, end)) = match (call.name, &call.args[..]) {
        ("finish", []) => {
            return machine
                .call_method("write_str", formatter, [Text::of(&closing).into()])
                .map(Some);
        }
        ("field", [name, value]) => (value, machine.text(name)?.now() + ": ", (" { ", " }")),
        ("field", [value]) => (value, String::new(), ("(", ")")),
        _ => return Ok(None),
    };
    let separator = if closing.is_empty() { start } else { ", " };
    let text = formatted(machine, value, &plain_debug())?;
    let text = text::concatenated(machine, &Text::of(&format!("{separator}{label}")), &text)?;
    machine.call_method("write_str", formatter, [text.into()])?;
    builder.fields[1].set(Text::of(end).into());
    Ok(Some(call.place.reference()))
}

fn scalar_text(term: &Term, style: &Style) -> Flow<String> {
    let (sort, bits) = (term.sort, term.bits);
    let (prefix, digits) = match (sort, style.kind.as_str(), style.precision) {
        (Sort::Char, "", None) => {
            return Ok(padded(
                char::from_u32(bits as u32).unwrap_or_default().to_string(),
                style,
                '<',
            ));
        }
        (Sort::Char, "?", _) => return Ok(sort.value(bits).to_string()),
        (Sort::Bool, _, None) => return Ok(padded(term.holds().to_string(), style, '<')),
        (Sort::Float(_), "" | "?", Some(places)) => ("", format!("{:.places$}", sort.float(bits))),
        (Sort::Float(32), "", None) => ("", (sort.float(bits) as f32).to_string()),
        (Sort::Float(32), "?", None) => ("", format!("{:?}", sort.float(bits) as f32)),
        (Sort::Float(_), "", None) => ("", sort.float(bits).to_string()),
        (Sort::Float(_), "?", None) => ("", format!("{:?}", sort.float(bits))),
        (Sort::Signed(_) | Sort::Unsigned(_), kind, _) => match kind {
            "" | "?" => ("", sort.value(bits).to_string()),
            "x" => ("0x", format!("{bits:x}")),
            "X" => ("0x", format!("{bits:X}")),
            "o" => ("0o", format!("{bits:o}")),
            "b" => ("0b", format!("{bits:b}")),
            _ => return unmodelled("this format"),
        },
        _ => return unmodelled("this format"),
    };
    let sign = if digits.starts_with('-') {
        "-"
    } else if style.has_sign && digits != "NaN" {
        "+"
    } else {
        ""
    };
    let (start, digits) = (
        format!("{sign}{}", if style.is_alternate { prefix } else { "" }),
        digits.trim_start_matches('-'),
    );
    let zeros = if style.pads_zeros {
        style
            .width
            .unwrap_or(0)
            .saturating_sub(start.len() + digits.len())
    } else {
        0
    };
    Ok(padded(
        format!("{start}{}{digits}", "0".repeat(zeros)),
        style,
        '>',
    ))
}

fn padded(text: String, style: &Style, natural: char) -> String {
    let room = style
        .width
        .unwrap_or(0)
        .saturating_sub(text.chars().count());
    let before = match style.align.unwrap_or(natural) {
        '<' => 0,
        '^' => room / 2,
        _ => room,
    };
    let fill = style.fill.unwrap_or(' ').to_string();
    format!(
        "{}{text}{}",
        fill.repeat(before),
        fill.repeat(room - before)
    )
}
