//! Names the endpoint of a request, by the texts of the source. No framework is known.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_runner::Request;

#[derive(Default)]
pub struct Routes {
    /// The segments of each text that reads like a route.
    routes: Vec<Vec<String>>,
    /// The fixed ones among those, and the texts that are one word, of which some frameworks build routes.
    words: BTreeSet<String>,
    single_words: BTreeSet<String>,
}

/// The name in `:id`, `{id}`, `<id>`, `*rest` and their kin.
fn parameter(segment: &str) -> Option<&str> {
    let name = segment
        .strip_prefix([':', '{', '<', '*'])?
        .trim_start_matches('*');
    name.split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
}

pub fn segments(request: &Request) -> Vec<&str> {
    let path = request.target.split('?').next().unwrap_or_default();
    path.split('/')
        .filter(|segment| !segment.is_empty())
        .collect()
}

impl Routes {
    pub fn new<'t>(literals: impl IntoIterator<Item = &'t String>) -> Routes {
        let mut found = Routes::default();
        for text in literals
            .into_iter()
            .filter(|text| !text.contains(char::is_whitespace))
        {
            let route = Vec::from_iter(
                text.split('/')
                    .filter(|it| !it.is_empty())
                    .map(str::to_owned),
            );
            // A format such as `/{}/x` makes a path, and is no route.
            if text.starts_with('/')
                && route.iter().any(|it| parameter(it).is_none())
                && route.iter().all(|it| parameter(it) != Some(""))
            {
                found
                    .words
                    .extend(route.iter().filter(|it| parameter(it).is_none()).cloned());
                found.routes.push(route);
            } else if text.len() > 1
                && text
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || "-_".contains(c))
            {
                found.single_words.insert(text.clone());
            }
        }
        found
    }

    /// Whether the segment is part of a route, and no value.
    pub fn is_fixed(&self, segment: &str) -> bool {
        self.words.contains(segment)
            || (self.routes.is_empty() && self.single_words.contains(segment))
    }

    /// The path with a name for each value in it, as in `/articles/{slug}`.
    pub fn path(&self, request: &Request) -> String {
        let segments = segments(request);
        // A route may be nested under others, so it need only fit the end.
        let fits = |route: &&Vec<String>| {
            let start = segments.len().checked_sub(route.len());
            start.is_some_and(|start| {
                let mut pairs = route.iter().zip(&segments[start..]);
                pairs.all(|(own, segment)| own == segment || parameter(own).is_some())
            })
        };
        let fixed =
            |route: &&Vec<String>| route.iter().filter(|it| parameter(it).is_none()).count();
        let route = self
            .routes
            .iter()
            .filter(fits)
            .max_by_key(|route| (fixed(route), route.len()));
        let route = route.map_or(&[][..], Vec::as_slice);
        let start = segments[..segments.len() - route.len()].iter();
        let start = start.map(|it| if self.is_fixed(it) { it } else { "{name}" }.to_owned());
        let start =
            start.coalesce(
                |one, next| match one.starts_with('{') && next.starts_with('{') {
                    true => Ok("{path}".to_owned()),
                    false => Err((one, next)),
                },
            );
        let end = route
            .iter()
            .map(|it| parameter(it).map_or(it.clone(), |name| format!("{{{name}}}")));
        format!("/{}", start.chain(end).join("/"))
    }

    /// `POST /articles/{slug}`.
    pub fn endpoint(&self, request: &Request) -> String {
        format!("{} {}", request.method, self.path(request))
    }
}
