//! The ids that a recorded handler made up, which later requests may use.

use selftest::value::Value;
use selftest_cases::emit::web::{id_text, named_parts};
use selftest_source::axum::{self, PATH};

use super::link::Played;

/// Whether it may have made something new, and the recording does not show what it said of that.
pub fn hides_new_id(played: &Played) -> bool {
    fn is_hidden(value: &Value) -> bool {
        let is_wrapper = matches!(value.content(), Value::Record { name, .. } if name == "Ok");
        *value.content() == Value::Opaque
            || (is_wrapper && value.content().children().all(is_hidden))
    }
    let takes = |paths: &[&str]| {
        played
            .instance
            .params
            .iter()
            .any(|ty| ty.inside(paths).is_some())
    };
    is_hidden(&played.result) && takes(&[axum::JSON, axum::FORM]) && !takes(&[PATH])
}

/// The ids in a handler's result that were not in its path, by the names of their fields. `None` is one that is hidden.
pub fn new_ids(played: &Played) -> Vec<(String, Option<String>)> {
    fn gather<'v>(name: &'v str, value: &'v Value, found: &mut Vec<(&'v str, String)>) {
        found.extend(id_text(value).map(|text| (name, text)));
        named_parts(value)
            .into_iter()
            .for_each(|(name, part)| gather(name, part, found));
    }
    if hides_new_id(played) {
        return vec![("id".to_owned(), None)];
    }
    let (mut asked, mut told) = (Vec::new(), Vec::new());
    let args = played.args.iter().zip(&played.instance.params);
    args.filter(|(_, ty)| ty.is(PATH))
        .for_each(|(arg, _)| gather("", arg, &mut asked));
    gather("", &played.result, &mut told);
    told.retain(|(key, id)| {
        (*key == "id" || key.ends_with("_id")) && asked.iter().all(|(_, known)| known != id)
    });
    told.into_iter()
        .map(|(key, id)| (key.to_owned(), Some(id)))
        .collect()
}
