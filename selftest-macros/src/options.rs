//! The options of the attributes. The generator reads them from source; the runtime needs only
//! the names to redact and to reveal, and those of `external`.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, Lit, LitStr, Result, Token};

#[derive(Clone, Copy)]
pub enum Kind {
    Component,
    Service,
    External,
    Skip,
    Fixture,
}

/// A component takes the first eight, and a service all but the first.
const OPTIONS: [&str; 11] = [
    "name",
    "provides",
    "redact",
    "reveal",
    "ignore",
    "tolerance",
    "read_only",
    "state",
    "operation",
    "request",
    "response",
];

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Component => "component",
            Kind::Service => "service",
            Kind::External => "external",
            Kind::Skip => "skip",
            Kind::Fixture => "fixture",
        }
    }

    fn options(self) -> &'static [&'static str] {
        match self {
            Kind::Component => &OPTIONS[..8],
            Kind::Service => &OPTIONS[1..],
            Kind::External => &[
                "provider",
                "redact",
                "reveal",
                "ignore",
                "tolerance",
                "read_only",
                "operation",
                "request",
                "response",
                "one_way",
            ],
            Kind::Skip => &[],
            Kind::Fixture => &["disposable"],
        }
    }
}

#[derive(Clone, Default)]
pub struct Options {
    pub redact: Vec<Ident>,
    pub reveal: Vec<Ident>,
    pub is_external: bool,
    pub provider: Option<LitStr>,
    pub read_only: bool,
    pub ignore: Vec<LitStr>,
    pub tolerance: Option<f64>,
}

impl Options {
    pub fn parse(kind: Kind, args: TokenStream) -> Result<Options> {
        let mut options = Options {
            is_external: matches!(kind, Kind::External),
            ..Options::default()
        };
        let mut seen = Vec::new();
        syn::meta::parser(|meta| {
            let Some(&option) = kind.options().iter().find(|name| meta.path.is_ident(name)) else {
                return Err(unknown(kind, &meta));
            };
            if seen.contains(&option) && !matches!(option, "redact" | "reveal" | "ignore") {
                return Err(meta.error(format!("`{option}` is given twice")));
            }
            seen.push(option);
            options.read(option, meta.input).map_err(|_| {
                meta.error(match usage(option) {
                    Some((what, example)) => {
                        format!("`{option}` takes {what}, as in `{option}{example}`")
                    }
                    None => format!("`{option}` takes no value"),
                })
            })
        })
        .parse2(args)?;
        match options
            .reveal
            .iter()
            .find(|name| options.redact.contains(name))
        {
            Some(name) => Err(Error::new(
                name.span(),
                format!("`{name}` cannot be both redacted and revealed"),
            )),
            None => Ok(options),
        }
    }

    fn read(&mut self, option: &str, input: ParseStream<'_>) -> Result<()> {
        let filled = |text: &LitStr| !text.value().trim().is_empty();
        if usage(option).is_some_and(|(_, example)| example.starts_with(" =")) {
            input.parse::<Token![=]>()?;
        }
        let valid = match option {
            "name" | "provides" | "operation" => filled(&input.parse()?),
            "request" | "response" => input.parse::<syn::Type>().is_ok(),
            "state" => input.parse::<syn::Path>().is_ok(),
            "provider" => filled(self.provider.insert(input.parse()?)),
            "read_only" => {
                self.read_only = true;
                true
            }
            "tolerance" => {
                self.tolerance = match input.parse()? {
                    Lit::Float(number) => Some(number.base10_parse()?),
                    Lit::Int(number) => Some(number.base10_parse()?),
                    _ => None,
                };
                self.tolerance
                    .is_some_and(|tolerance| tolerance.is_sign_positive() && tolerance.is_finite())
            }
            "ignore" => {
                self.ignore.extend(list(input, |input| input.parse())?);
                self.ignore.iter().all(filled)
            }
            "redact" | "reveal" => {
                let names = list(input, Ident::parse_any)?;
                match option {
                    "redact" => self.redact.extend(names),
                    _ => self.reveal.extend(names),
                }
                true
            }
            _ => true,
        };
        if valid && (input.is_empty() || input.peek(Token![,])) {
            Ok(())
        } else {
            Err(input.error("invalid option"))
        }
    }

    /// These options with those of an item inside, which win where the two disagree.
    pub fn with(&self, inner: Options) -> Options {
        let merge = |outer: &[Ident], own: &[Ident], opposite: &[Ident]| {
            let inherited = outer.iter().filter(|name| !opposite.contains(name));
            inherited.chain(own).cloned().collect()
        };
        Options {
            redact: merge(&self.redact, &inner.redact, &inner.reveal),
            reveal: merge(&self.reveal, &inner.reveal, &inner.redact),
            is_external: self.is_external || inner.is_external,
            provider: inner.provider.or(self.provider.clone()),
            // A component's `read_only` speaks of its services, and must not send a call to a live provider.
            read_only: inner.read_only || (self.is_external && self.read_only),
            ignore: [self.ignore.clone(), inner.ignore].concat(),
            tolerance: inner.tolerance.or(self.tolerance),
        }
    }
}

/// A list in parentheses that is not empty.
fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let content;
    syn::parenthesized!(content in input);
    let items = content.parse_terminated(item, Token![,])?;
    if items.is_empty() {
        return Err(content.error("empty list"));
    }
    Ok(items.into_iter().collect())
}

fn usage(option: &str) -> Option<(&'static str, &'static str)> {
    Some(match option {
        "name" | "provides" | "provider" => ("a name in quotes", " = \"library\""),
        "redact" | "reveal" => ("names of parameters or fields", "(pin)"),
        "ignore" => ("paths in quotes", "(\"result.created_at\")"),
        "tolerance" => ("a number that is not negative", " = 1e-9"),
        "state" => ("the path of a function", " = Cart::total"),
        "operation" => ("a route or a topic in quotes", " = \"POST /loans\""),
        "request" | "response" => ("a type", " = Loan"),
        _ => return None,
    })
}

fn unknown(kind: Kind, meta: &ParseNestedMeta<'_>) -> Error {
    let attribute = kind.name();
    meta.error(match kind.options() {
        [] => format!("`#[selftest::{attribute}]` takes no options"),
        known => format!(
            "unknown option; `#[selftest::{attribute}]` takes `{}`",
            known.join("`, `")
        ),
    })
}
