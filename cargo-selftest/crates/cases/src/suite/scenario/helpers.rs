//! Names the functions that send the requests which several scenarios begin with.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use itertools::Itertools;

use crate::suite::naming::unused;

const LONGEST_NAME: usize = 60;

/// The calls of each function, by its name.
#[derive(Default)]
pub struct Helpers(BTreeMap<String, Vec<String>>);

fn words(call: &str) -> impl Iterator<Item = &str> {
    let pieces = call.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    pieces.filter(|piece| !piece.is_empty())
}

/// The method and the start of the path.
fn route(request: &str) -> String {
    let call = request.split('?').next().unwrap_or_default();
    let call = call.trim_end_matches(['"', ')']).replacen("(\"", " ", 1);
    let words = super::words_of(&call).to_snake_case();
    words
        .split('_')
        .filter(|word| word.is_ascii())
        .take(5)
        .join("_")
}

/// The first thing that these calls have and the others lack.
fn difference(calls: &[String], others: &[String]) -> Option<String> {
    let is_new = |word: &&str| !others.iter().flat_map(|call| words(call)).contains(word);
    let mut own = calls.iter().filter(|call| !others.contains(call));
    let phrase = own.find_map(|call| match call.starts_with(".keep") {
        true => Some(format!("keeping_{}", words(call).nth(1)?)),
        false => Some(format!("with_{}", words(call).skip(1).find(is_new)?)),
    });
    phrase.map(|phrase| phrase.to_snake_case())
}

impl Helpers {
    /// The first request of a route is named for that, and each later one also for how it differs.
    pub fn name(&mut self, calls: &[String]) -> String {
        let mut name = route(&calls[0]);
        while let Some(more) = self
            .0
            .get(&name)
            .and_then(|others| difference(calls, others))
            && name.len() + more.len() < LONGEST_NAME
        {
            name = format!("{name}_{more}");
        }
        let name = unused(
            &name,
            |number| format!("{name}_{number}"),
            |name| self.0.contains_key(name),
        );
        self.0.insert(name.clone(), calls.to_vec());
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_request_of_a_route_is_named_for_how_it_differs() {
        let mut helpers = Helpers::default();
        let mut name = |more: &[&str]| {
            let calls = [r#".post("/users?new")"#].iter().chain(more);
            helpers.name(&Vec::from_iter(calls.map(ToString::to_string)))
        };
        let (oak, elm) = (r#".body("name=Oak")"#, r#".body("name=Elm")"#);
        assert_eq!(name(&[oak]), "post_users");
        assert_eq!(name(&[elm]), "post_users_with_elm");
        assert_eq!(
            name(&[elm, r#".keep("token", "/token")"#]),
            "post_users_with_elm_keeping_token"
        );
        assert_eq!(
            name(&[r#".header("cookie", "{{session}}")"#, oak]),
            "post_users_with_cookie"
        );
        assert_eq!(name(&[r#".body("name=é")"#]), "post_users_2");
    }
}
