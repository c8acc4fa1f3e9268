//! The places in a request that hold a value.

use selftest_runner::Request;
use selftest_runner::http::header;
use selftest_runner::json::{Json, unquoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Segment,
    Query,
    Header,
    /// A text in a JSON body, or a field of a form.
    Text,
    /// Any other atom of a JSON body.
    Atom,
    /// A body of another kind.
    Body,
    /// The name of a field or of a query's value. Only `edit_all` and `edit_text` visit one.
    Key,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub place: Place,
    /// The key or the header. For a segment of the path, it is the segment before.
    pub name: String,
    pub value: String,
}

pub enum Edit {
    Keep,
    Set(String),
    /// In JSON, it is any value with its quotes.
    SetRaw(String),
    Remove,
}

type Visit<'v> = &'v mut dyn FnMut(Site) -> Edit;

/// `None` if the value is removed.
fn edited(place: Place, name: &str, value: &str, visit: Visit) -> Option<String> {
    match visit(Site {
        place,
        name: name.to_owned(),
        value: value.to_owned(),
    }) {
        Edit::Keep => Some(value.to_owned()),
        Edit::Set(new) | Edit::SetRaw(new) => Some(new),
        Edit::Remove => None,
    }
}

fn pairs(text: &str, place: Place, visit: Visit) -> String {
    let each = text
        .split('&')
        .filter_map(|pair| match pair.split_once('=') {
            Some((name, value)) => {
                let value = edited(place, name, value, visit)?;
                Some(format!("{}={value}", edited(Place::Key, "", name, visit)?))
            }
            None if pair.is_empty() => Some(String::new()),
            None => edited(Place::Key, "", pair, visit),
        });
    itertools::join(each, "&")
}

fn json(value: &Json, name: &str, visit: Visit) -> Option<Json> {
    Some(match value {
        Json::Atom(atom) => {
            let place = if atom.starts_with('"') {
                Place::Text
            } else {
                Place::Atom
            };
            Json::Atom(
                match visit(Site {
                    place,
                    name: name.to_owned(),
                    value: unquoted(atom).to_owned(),
                }) {
                    Edit::Keep => atom.clone(),
                    Edit::Set(new) if place == Place::Text => format!("\"{new}\""),
                    Edit::Set(new) | Edit::SetRaw(new) => new,
                    Edit::Remove => return None,
                },
            )
        }
        Json::List(items) => Json::List(
            items
                .iter()
                .filter_map(|item| json(item, name, visit))
                .collect(),
        ),
        Json::Object(entries) => {
            let each = entries.iter().filter_map(|(key, value)| {
                let value = json(value, unquoted(key), visit)?;
                let key = edited(Place::Key, "", unquoted(key), visit)?;
                Some((format!("\"{key}\""), value))
            });
            Json::Object(each.collect())
        }
    })
}

/// Edits the keys and values of a text that is JSON, or else all of it as one.
pub fn edit_text(text: &str, visit: Visit) -> String {
    match Json::parse(text).filter(|tree| !matches!(tree, Json::Atom(_))) {
        Some(tree) => match json(&tree, "", visit) {
            Some(new) if new != tree => new.laid_out(usize::MAX),
            _ => text.to_owned(),
        },
        None => edited(Place::Body, "", text, visit).unwrap_or_default(),
    }
}

pub fn edit(request: &Request, visit: Visit) -> Request {
    edit_all(request, &mut |site| match site.place {
        Place::Key => Edit::Keep,
        _ => visit(site),
    })
}

/// Edits the keys too, since those of a map are somebody's data.
pub fn edit_all(request: &Request, visit: Visit) -> Request {
    let (path, query) = request
        .target
        .split_once('?')
        .unwrap_or((&request.target, ""));
    let segments = Vec::from_iter(path.split('/'));
    let new = segments
        .iter()
        .enumerate()
        .filter_map(|(at, segment)| match segment.is_empty() {
            true => Some(String::new()),
            false => edited(
                Place::Segment,
                segments[at.saturating_sub(1)],
                segment,
                visit,
            ),
        });
    let (path, query) = (itertools::join(new, "/"), pairs(query, Place::Query, visit));
    let headers = request.headers.iter().filter_map(|(name, value)| {
        Some((name.clone(), edited(Place::Header, name, value, visit)?))
    });
    let headers = headers.collect();
    let is_form =
        header(&request.headers, "content-type").is_some_and(|kind| kind.contains("urlencoded"));
    let body = match str::from_utf8(&request.body) {
        // `curl --data` calls any text a form.
        Ok(text) if is_form && text.contains('=') && Json::parse(text).is_none() => {
            pairs(text, Place::Text, visit).into()
        }
        Ok(text) if !text.is_empty() => edit_text(text, visit).into(),
        _ => request.body.clone(),
    };
    let target = if query.is_empty() {
        path
    } else {
        format!("{path}?{query}")
    };
    Request {
        method: request.method.clone(),
        target,
        headers,
        body,
    }
}

pub fn of(request: &Request) -> Vec<Site> {
    let mut sites = Vec::new();
    edit(request, &mut |site| {
        sites.push(site);
        Edit::Keep
    });
    sites
}

/// The request with one edit, to the site at this position.
pub fn with(request: &Request, position: usize, new: Edit) -> Request {
    let (mut positions, mut new) = (0.., Some(new));
    edit(request, &mut |_| {
        new.take_if(|_| positions.next() == Some(position))
            .unwrap_or(Edit::Keep)
    })
}

/// The names of the variables that the request needs.
pub fn variables(request: &Request) -> Vec<String> {
    let holes = |site: &Site| {
        Vec::from_iter(selftest_runner::pattern::holes(&site.value).map(str::to_owned))
    };
    of(request).iter().flat_map(holes).collect()
}

/// Whether the method may change the state.
pub fn is_write(request: &Request) -> bool {
    !["GET", "HEAD", "OPTIONS", "PROPFIND"].contains(&&*request.method)
}

impl Site {
    /// A header that says who is asking.
    pub fn is_credential(&self) -> bool {
        let is_custom = self.name.starts_with("x-")
            && ["-id", "-key", "-user"]
                .iter()
                .any(|end| self.name.ends_with(end));
        self.place == Place::Header && (is_custom || selftest::secrets::is_secret_name(&self.name))
    }

    /// A header whose value is the protocol's, and nobody's own.
    pub fn is_protocol(&self) -> bool {
        const NAMES: &str = "content-type content-encoding content-range accept accept-language range depth overwrite \
            cache-control access-control-request-method access-control-request-headers if-modified-since if-unmodified-since";
        self.place == Place::Header && NAMES.split_whitespace().any(|name| name == self.name)
    }
}
