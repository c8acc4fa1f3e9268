//! Secrets that can be told by their look.

const MIN_BYTES: usize = "a://b@c".len();
const MIN_KEY_LINE_BYTES: usize = 8;

/// The parts of a text that are credentials in a URL, JWTs, or lines of a private key.
pub(super) fn find(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    if text.len() < MIN_BYTES {
        return found;
    }
    // A search for one character is much the faster in a debug build.
    if text.contains('@') {
        found.extend(text.split("://").skip(1).filter_map(url_credential));
    }
    if text.contains('J') {
        let words =
            text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_' | '.'));
        found.extend(words.filter_map(jwt));
    }
    if text.contains('Y') {
        for after_header in text.split("PRIVATE KEY-----").skip(1).step_by(2) {
            add_key_lines(after_header, &mut found);
        }
    }
    found
}

/// The password after a URL's scheme, or a long user name that has none, which is a token.
fn url_credential(after_scheme: &str) -> Option<&str> {
    const MIN_TOKEN_BYTES: usize = 16;
    let authority = after_scheme
        .split(|c: char| c.is_whitespace() || "/?#\"".contains(c))
        .next()?;
    let (user_info, _host) = authority.rsplit_once('@')?;
    match user_info.split_once(':') {
        Some((_user, password)) if password.len() >= super::MIN_SEARCHED_BYTES => Some(password),
        // Alone, a short password could not be searched for.
        Some((_, password)) => (!password.is_empty()).then(|| &authority[..=user_info.len()]),
        None => (user_info.len() >= MIN_TOKEN_BYTES).then_some(user_info),
    }
}

fn jwt(word: &str) -> Option<&str> {
    // `{"` in base64.
    let token = word[word.find("eyJ")?..].trim_end_matches('.');
    (token.split('.').count() >= 3).then_some(token)
}

fn add_key_lines<'t>(after_header: &'t str, found: &mut Vec<&'t str>) {
    let body = after_header.split("-----").next().unwrap_or_default();
    // The line ends may have been escaped.
    for lines in body.split("\\n") {
        for line in lines.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)) {
            if line.len() >= MIN_KEY_LINE_BYTES {
                found.push(line);
            }
        }
    }
}

/// The credential in the value of an `Authorization` header, which is also used on its own.
pub(super) fn without_scheme(text: &[u8]) -> &[u8] {
    let schemes = ["Bearer ", "Basic ", "Token "].map(str::as_bytes);
    let bare = schemes.iter().find_map(|scheme| {
        let (start, rest) = text.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    });
    bare.unwrap_or(text)
}
