//! Git's conflict markers, in a descriptor that two branches changed.

/// The file as each side of the merge had it, or just the file if it has no conflict.
pub fn sides(text: &str) -> Vec<String> {
    let (mut ours, mut theirs) = (String::new(), String::new());
    let (mut is_ours, mut is_theirs) = (true, true);
    for line in text.split_inclusive('\n') {
        match line.get(..7) {
            Some("<<<<<<<") => (is_ours, is_theirs) = (true, false),
            Some("|||||||") => (is_ours, is_theirs) = (false, false),
            Some("=======") => (is_ours, is_theirs) = (false, true),
            Some(">>>>>>>") => (is_ours, is_theirs) = (true, true),
            _ => {
                ours += if is_ours { line } else { "" };
                theirs += if is_theirs { line } else { "" };
            }
        }
    }
    if ours == theirs {
        vec![ours]
    } else {
        vec![ours, theirs]
    }
}

#[cfg(test)]
mod tests {
    use super::sides;

    #[test]
    fn both_sides_are_whole_and_the_base_is_in_neither() {
        let text =
            "a\r\n<<<<<<< HEAD\r\nb\r\n||||||| base\r\nc\r\n=======\r\nd\r\n>>>>>>> other\r\ne";
        assert_eq!(sides(text), ["a\r\nb\r\ne", "a\r\nd\r\ne"]);
        assert_eq!(sides("a\nb"), ["a\nb"]);
    }
}
