//! Secrets that can be told by their look.

use super::checksums::{is_card, is_iban};
use super::find::{Found, Kind, end_of_run, place, runs};
use super::table::MIN_SEARCHED_BYTES;

/// No vendor's key is shorter.
pub(super) const MIN_KEY_BYTES: usize = 16;
const MIN_KEY_LINE_BYTES: usize = 8;
const MIN_RANDOM_BYTES: usize = 20;
const MIN_RANDOM_HEX_DIGITS: usize = 32;

/// What vendors put before their keys. One that starts like another comes before it.
const KEY_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glptt- glrt- gldt- gloas- \
    sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ pk_live_ pk_test_ whsec_ \
    xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- AKIA ASIA ABIA ACCA ABSK LTAI AIza ya29. GOCSPX- \
    sk-ant-api03- sk-ant-admin01- sk-ant- sk-proj- sk-svcacct- sk-admin- sk- hf_ pplx- gsk_ \
    npm_ pypi- rubygems_ CLOJARS_ AKCp ATATT3 dckr_pat_ SG. xkeysib- key- \
    shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp- dop_v1_ doo_v1_ dor_v1_ dp.pt. dapi hvs. hvb. \
    glc_ glsa_ lin_api_ ntn_ PMAK- NRAK- pscale_tkn_ pscale_pw_ pscale_oauth_ pul- sntrys_ sntryu_ \
    sgp_ fo1_ tfp_ p8e- ops_ AGE-SECRET-KEY-1";
/// The schemes of `crypt` and of the PHC format.
const HASH_SCHEMES: &str = "$1$ $2$ $2a$ $2b$ $2x$ $2y$ $5$ $6$ $7$ $y$ $apr1$ $P$ $H$ $argon2i$ \
    $argon2d$ $argon2id$ $scrypt$ $pbkdf2$ $pbkdf2-sha256$ $pbkdf2-sha512$ pbkdf2_sha256$ pbkdf2_sha1$";
const URL_SCHEMES: &str = "http https ws wss postgres postgresql mysql sqlite redis rediss amqp \
    amqps mongodb mongodb+srv smtp s3";

/// Adds credentials in URLs, JWTs, vendors' keys, password hashes and the lines of private keys.
pub(super) fn add_keys(text: &str, found: &mut Found) {
    let mut add = |part: &str| found.push((place(text, part), Kind::Secret));
    // A search for one character is much the faster in a debug build.
    if text.contains('@') {
        text.split("://")
            .skip(1)
            .filter_map(url_credential)
            .for_each(&mut add);
    }
    if text.contains('$') {
        let words = runs(text.as_bytes(), |byte| {
            byte.is_ascii_alphanumeric() || b"$./+=,_-".contains(&byte)
        });
        words
            .filter_map(|word| password_hash(&text[word]))
            .for_each(&mut add);
    }
    if text.contains('Y') {
        for after_header in text.split("PRIVATE KEY-----").skip(1).step_by(2) {
            key_lines(after_header).for_each(&mut add);
        }
    }
    let words = runs(text.as_bytes(), |byte| {
        byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
    });
    for range in words.filter(|word| word.len() >= MIN_KEY_BYTES) {
        let is_bearer = text[..range.start].ends_with("Bearer ");
        let word = text[range].trim_end_matches('.');
        match jwt(word) {
            Some(token) => add(token),
            None if is_bearer || vendor_prefix(word).is_some() => add(word),
            None => {}
        }
    }
}

/// The password after a URL's scheme, or a long user name that has none, which is a token.
fn url_credential(after_scheme: &str) -> Option<&str> {
    let authority = after_scheme
        .split(|c: char| c.is_whitespace() || "/?#\"".contains(c))
        .next()?;
    let (user_info, _host) = authority.rsplit_once('@')?;
    match user_info.split_once(':') {
        Some((_user, password)) if password.len() >= MIN_SEARCHED_BYTES => Some(password),
        // Alone, a short password could not be searched for.
        Some((_, password)) => (!password.is_empty()).then(|| &authority[..=user_info.len()]),
        None => (user_info.len() >= MIN_KEY_BYTES).then_some(user_info),
    }
}

fn jwt(word: &str) -> Option<&str> {
    // `{"` in base64.
    let token = &word[word.find("eyJ")?..];
    (token.split('.').count() >= 3).then_some(token)
}

fn key_lines(after_header: &str) -> impl Iterator<Item = &str> {
    let body = after_header.split("-----").next().unwrap_or_default();
    // The line ends may have been escaped.
    (body.split("\\n"))
        .flat_map(|lines| lines.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)))
        .filter(|line| line.len() >= MIN_KEY_LINE_BYTES)
}

fn vendor_prefix(word: &str) -> Option<&'static str> {
    const MIN_BYTES: usize = 12;
    let prefix = KEY_PREFIXES
        .split(' ')
        .find(|prefix| word.starts_with(prefix))?;
    // An identifier may start the same, but has no long part with digits or capitals.
    let is_key_part =
        |part: &str| part.len() >= MIN_BYTES && !part.bytes().all(|byte| byte.is_ascii_lowercase());
    word[prefix.len()..]
        .split(['-', '_', '.'])
        .any(is_key_part)
        .then_some(prefix)
}

fn password_hash(word: &str) -> Option<&str> {
    let start = HASH_SCHEMES
        .split(' ')
        .filter_map(|scheme| word.find(scheme))
        .min()?;
    let hash = word[start..].trim_end_matches(',');
    (hash.len() >= hash_settings(hash)? + MIN_RANDOM_BYTES).then_some(hash)
}

/// The length of a password hash's scheme and costs.
fn hash_settings(hash: &str) -> Option<usize> {
    let scheme = HASH_SCHEMES
        .split(' ')
        .find(|scheme| hash.starts_with(scheme))?;
    let is_cost = |field: &&str| {
        field.ends_with('$')
            && (field.len() < 8 || field.trim_end_matches(['=', '$']).contains('='))
    };
    let costs = hash[scheme.len()..]
        .split_inclusive('$')
        .take_while(is_cost);
    Some(scheme.len() + costs.map(str::len).sum::<usize>())
}

/// Adds card numbers, IBANs and US social security numbers.
pub(super) fn add_accounts(text: &str, found: &mut Found) {
    let bytes = text.as_bytes();
    let is_alphanumeric = |byte: u8| byte.is_ascii_alphanumeric();
    let mut taken = 0;
    for word in runs(bytes, is_alphanumeric) {
        let is_fraction = matches!(bytes[..word.start], [.., b'0'..=b'9', b'.']);
        if word.start < taken || is_fraction || !bytes[word.end - 1].is_ascii_digit() {
            continue;
        }
        // A number may be written in groups, and other words may follow it.
        let mut end = word.end;
        for _group in 0..9 {
            let number = &bytes[word.start..end];
            let is_ssn = number.len() == 11
                && (number.iter().zip(b"000-00-0000"))
                    .all(|(byte, form)| byte == form || *form == b'0' && byte.is_ascii_digit());
            if is_ssn || is_card(number) || is_iban(number) {
                taken = end;
            }
            match bytes[end..] {
                [b' ' | b'-', b'0'..=b'9' | b'A'..=b'Z', ..] => {
                    end = end_of_run(bytes, end + 1, is_alphanumeric)
                }
                _ => break,
            }
        }
        if taken > word.start {
            found.push((word.start..taken, Kind::Secret));
        }
    }
}

/// Adds long random words, whole if they are base64, and else part by part.
pub(super) fn add_random(text: &str, found: &mut Found) {
    let bytes = text.as_bytes();
    let is_random = |word: &[u8]| {
        let is_hex = word.iter().all(u8::is_ascii_hexdigit);
        word.len()
            >= if is_hex {
                MIN_RANDOM_HEX_DIGITS
            } else {
                MIN_RANDOM_BYTES
            }
            && is_jumbled(word)
    };
    let words = runs(bytes, |byte| {
        byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte)
    });
    for range in words.filter(|word| word.len() >= MIN_RANDOM_BYTES) {
        let word = &bytes[range.clone()];
        let marks = word
            .iter()
            .filter(|byte| !byte.is_ascii_alphanumeric())
            .count();
        if marks <= word.len() / 8 && has_both_cases(word) && is_random(word) {
            found.push((
                range.start..end_of_run(bytes, range.end, |byte| byte == b'='),
                Kind::Random,
            ));
            continue;
        }
        let parts = runs(word, |byte| byte.is_ascii_alphanumeric());
        for part in parts.filter(|part| is_random(&word[part.clone()])) {
            found.push((
                range.start + part.start..range.start + part.end,
                Kind::Random,
            ));
        }
    }
}

fn has_both_cases(word: &[u8]) -> bool {
    let is_common =
        |case: fn(&u8) -> bool| 8 * word.iter().filter(|byte| case(byte)).count() >= word.len();
    is_common(u8::is_ascii_lowercase) && is_common(u8::is_ascii_uppercase)
}

/// Whether it is unlike the words and numbers that people put together.
pub(super) fn is_jumbled(word: &[u8]) -> bool {
    if has_both_cases(word) {
        let syllables = runs(word, |byte| byte.is_ascii_lowercase()).filter(|run| {
            run.len() >= 3
                && word[run.clone()]
                    .iter()
                    .any(|byte| b"aeiouy".contains(byte))
        });
        return 5 * syllables.map(|run| run.len()).sum::<usize>() < 2 * word.len();
    }
    let is_turn = |pair: &&[u8]| {
        pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic)
    };
    word.windows(2).filter(is_turn).count() >= 4
}

/// The length of the start of a secret that only says what kind it is.
pub(super) fn public_length(secret: &str) -> usize {
    // Validators read the issuer from a card number's first digits.
    const ISSUER_DIGITS: usize = 4;
    const COUNTRY_LETTERS: usize = 2;
    let url_scheme = (secret.split_once("://"))
        .filter(|(scheme, _)| URL_SCHEMES.split(' ').any(|known| known == *scheme));
    let jwt_header = secret
        .split_once('.')
        .filter(|_| jwt(secret) == Some(secret));
    (url_scheme.or(jwt_header).map(|(start, _)| start.len()))
        .or_else(|| hash_settings(secret))
        .or_else(|| vendor_prefix(secret).map(str::len))
        .or_else(|| is_card(secret.as_bytes()).then_some(ISSUER_DIGITS))
        .or_else(|| is_iban(secret.as_bytes()).then_some(COUNTRY_LETTERS))
        .unwrap_or(0)
}

/// The length of the scheme in an `Authorization` header, whose credential is also used on its own.
pub(super) fn scheme_length(value: &[u8]) -> usize {
    let starts = |scheme: &&str| {
        (value.get(..scheme.len()))
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    ["Bearer ", "Basic ", "Token "]
        .into_iter()
        .find(starts)
        .map_or(0, str::len)
}
