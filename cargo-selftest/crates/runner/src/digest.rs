//! Digest authentication with MD5, as in RFC 7616, where a client computes its credential from a challenge.

/// MD5, as in RFC 1321.
fn md5(text: &str) -> String {
    const SHIFTS: [[u32; 4]; 4] = [
        [7, 12, 17, 22],
        [5, 9, 14, 20],
        [4, 11, 16, 23],
        [6, 10, 15, 21],
    ];
    let mut bytes = [text.as_bytes(), &[0x80]].concat();
    bytes.resize((bytes.len() + 7) / 64 * 64 + 56, 0);
    bytes.extend((8 * text.len() as u64).to_le_bytes());
    let mut state: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
    for block in bytes.chunks(64) {
        let [mut a, mut b, mut c, mut d] = state;
        for step in 0..64 {
            let (mixed, position) = match step / 16 {
                0 => (b & c | !b & d, step),
                1 => (d & b | !d & c, 5 * step + 1),
                2 => (b ^ c ^ d, 3 * step + 5),
                _ => (c ^ (b | !d), 7 * step),
            };
            let word = u32::from_le_bytes(std::array::from_fn(|at| block[position % 16 * 4 + at]));
            let constant = ((step as f64 + 1.0).sin().abs() * 4_294_967_296.0) as u32;
            let sum = [mixed, word, constant]
                .into_iter()
                .fold(a, u32::wrapping_add);
            (a, b, c, d) = (
                d,
                b.wrapping_add(sum.rotate_left(SHIFTS[step / 16][step % 4])),
                b,
                c,
            );
        }
        state = std::array::from_fn(|at| state[at].wrapping_add([a, b, c, d][at]));
    }
    format!(
        "{:032x}",
        state
            .iter()
            .fold(0, |all, word| all << 32 | u128::from(word.swap_bytes()))
    )
}

/// A value of a challenge or of a credential. It is empty if there is none.
pub fn field<'h>(header: &'h str, name: &str) -> &'h str {
    let starts = header
        .match_indices(name)
        .filter(|(at, _)| header[..*at].ends_with([' ', ',']));
    let mut values = starts.filter_map(|(at, _)| header[at + name.len()..].strip_prefix('='));
    let value = values.next().unwrap_or_default();
    let inside = value
        .strip_prefix('"')
        .and_then(|rest| rest.split('"').next());
    inside.or(value.split(',').next()).unwrap_or_default()
}

/// The `response` that the other fields of this credential call for.
pub fn response(credential: &str, password: &str, method: &str) -> String {
    let [user, realm, uri, nonce, count, own_nonce, quality] =
        ["username", "realm", "uri", "nonce", "nc", "cnonce", "qop"]
            .map(|name| field(credential, name));
    let (secret, request) = (
        md5(&format!("{user}:{realm}:{password}")),
        md5(&format!("{method}:{uri}")),
    );
    match quality {
        "" => md5(&format!("{secret}:{nonce}:{request}")),
        _ => md5(&format!(
            "{secret}:{nonce}:{count}:{own_nonce}:{quality}:{request}"
        )),
    }
}

/// The credential that answers the challenge.
pub(crate) fn answer(
    challenge: &str,
    (user, password): (&str, &str),
    method: &str,
    uri: &str,
) -> String {
    let mut credential = format!("Digest username=\"{user}\", uri=\"{uri}\"");
    for name in ["realm", "nonce", "opaque"] {
        if !field(challenge, name).is_empty() {
            credential += &format!(", {name}=\"{}\"", field(challenge, name));
        }
    }
    if !field(challenge, "qop").is_empty() {
        credential += ", qop=auth, nc=00000001, cnonce=\"selftest\"";
    }
    format!(
        "{credential}, response=\"{}\"",
        response(&credential, password, method)
    )
}
