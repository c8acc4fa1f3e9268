//! The template of `format!` and its kin.

/// The traits that format a value, each with what ends its placeholder.
pub const FORMATS: [(&str, &str); 9] = [
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Octal", "o"),
    ("Binary", "b"),
    ("LowerExp", "e"),
    ("UpperExp", "E"),
    ("Pointer", "p"),
];

pub enum Segment<'t> {
    /// With its doubled braces made single.
    Text(String),
    Placeholder(Placeholder<'t>),
}

/// Each argument is given by a name or a number, or is empty for the next one. They take their turns
/// in the order of these fields.
pub struct Placeholder<'t> {
    pub width: Option<&'t str>,
    pub precision: Option<&'t str>,
    pub value: &'t str,
    pub style: Style,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub has_sign: bool,
    pub is_alternate: bool,
    pub pads_zeros: bool,
    pub width: Option<usize>,
    pub precision: Option<usize>,
    /// What ends the placeholder: `?`, `x` or nothing.
    pub kind: String,
}

/// Texts and placeholders in turn, with a text first and last. `None` if a brace is not closed.
pub fn parse(mut rest: &str) -> Option<Vec<Segment<'_>>> {
    let (mut segments, mut text) = (Vec::new(), String::new());
    while let Some(at) = rest.find(['{', '}']) {
        text += &rest[..at];
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text += &rest[..1];
            rest = &rest[2..];
            continue;
        }
        let (inside, tail) = rest[1..].split_once('}')?;
        segments.push(Segment::Text(std::mem::take(&mut text)));
        segments.push(Segment::Placeholder(Placeholder::parse(inside)));
        rest = tail;
    }
    segments.push(Segment::Text(text + rest));
    Some(segments)
}

pub fn placeholders(template: &str) -> impl Iterator<Item = Placeholder<'_>> {
    let segments = parse(template).into_iter().flatten();
    segments.filter_map(|segment| match segment {
        Segment::Placeholder(placeholder) => Some(placeholder),
        Segment::Text(_) => None,
    })
}

impl Placeholder<'_> {
    fn parse(inside: &str) -> Placeholder<'_> {
        let (value, mut spec) = inside.split_once(':').unwrap_or((inside, ""));
        let mut style = Style::default();
        let aligns = spec
            .char_indices()
            .take(2)
            .filter(|(_, c)| "<^>".contains(*c));
        if let Some((at, align)) = aligns.last() {
            (style.fill, style.align) = (spec[..at].chars().next(), Some(align));
            spec = &spec[at + 1..];
        }
        let mut flag = |mark: char| {
            let rest = spec
                .strip_prefix(mark)
                .filter(|rest| !rest.starts_with('$'));
            rest.map(|rest| spec = rest).is_some()
        };
        (style.has_sign, style.is_alternate, style.pads_zeros) = (flag('+'), flag('#'), flag('0'));
        let (width, mut precision) = (count(&mut spec, &mut style.width), None);
        if let Some(rest) = spec.strip_prefix('.') {
            spec = rest;
            precision = count(&mut spec, &mut style.precision);
        }
        style.kind = spec.trim().to_owned();
        Placeholder {
            width,
            precision,
            value: value.trim(),
            style,
        }
    }
}

impl Style {
    /// The trait that formats a value in this style.
    pub fn trait_name(&self) -> &'static str {
        let found = FORMATS.iter().rfind(|(_, end)| self.kind.ends_with(end));
        found.map_or("Display", |(name, _)| name)
    }
}

/// Takes a width or a precision off the front. It is put into `number`, or else its argument is returned.
fn count<'t>(spec: &mut &'t str, number: &mut Option<usize>) -> Option<&'t str> {
    let named = spec.split_once('$').filter(|(name, _)| !name.contains('.'));
    if let Some((argument, rest)) = spec.strip_prefix('*').map(|rest| ("", rest)).or(named) {
        *spec = rest;
        return Some(argument);
    }
    let rest = spec.trim_start_matches(|c: char| c.is_ascii_digit());
    *number = spec[..spec.len() - rest.len()].parse().ok();
    *spec = rest;
    None
}

#[test]
fn a_placeholder_names_its_arguments_and_its_trait() {
    let found = placeholders("{{x}} {} {a:>w$.*?} {0:#06x}");
    let found = found.map(|one| {
        (
            one.value,
            one.width,
            one.precision,
            one.style.width,
            one.style.trait_name(),
        )
    });
    let expected = [
        ("", None, None, None, "Display"),
        ("a", Some("w"), Some(""), None, "Debug"),
        ("0", None, None, Some(6), "LowerHex"),
    ];
    assert_eq!(Vec::from_iter(found), expected);
    assert!(parse("{").is_none());
}
