//! Where the search starts from.

#[test]
fn one_everyday_call_of_each() {
    assert_eq!(
        own::canonical("A { b: {2, 1}, c: (1.5, 'x', 0..=3), .. }"),
        "A { b: {1, 2}, c: (1.5, 'x', 0..=3) }"
    );
    assert!(own::is_hidden("accessToken") && !own::is_hidden("password_file"));
    assert!(own::hides_its_argument("set_password"));
    assert!(own::production("sample=1%,disk=2GB,rotate=30s").is_ok());
    assert_eq!(
        own::sides_of_merge("<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n"),
        ["1\n", "2\n"]
    );
}
