//! Which names of parameters, fields, keys, types and functions mark a secret or personal data.

/// Anywhere in a name, as a word or the end of one (`PGPASSWORD`).
const SECRET_WORDS: &str = "password passwords passwd passphrase passcode secret secrets \
    authorization cookie cookies credential credentials mnemonic";
/// These and the lists below are the last word of a name, or its last words run together.
const SECRET_ENDS: &str = "pwd pw pass pin pincode otp totp creds jwt bearer sessionid \
    cardnumber cardno ccnumber creditcard pan iban ssn recoverycode recoverycodes authcode \
    verificationcode accesscode resetcode mfacode otpcode seedphrase";
/// They have too few digits to be taken for a secret under another name.
const SHORT_CODES: &str = "cvv cvc securitycode";
/// What comes before `key` in the name of a secret.
const KEY_USES: &str = "api app private priv access signing sign encryption decryption crypto \
    cipher master license licence hmac mac aes rsa ssh tls jwt auth session client server service \
    shared admin account webhook deploy subscription";
/// What comes before `token` in a lexer.
const TOKEN_PLACES: &str = "next peek peeked prev previous last first current cur start end lex \
    scan parse read expect expected unexpected";
const TOKEN_ENDS: &str = "token sid";
const KEY_ENDS: &str = "key keys tokens auth session salt signature sig hmac";
const PHONE_ENDS: &str =
    "phone phones phonenumber phoneno telephone mobile mobilenumber msisdn fax";
const PERSONAL_ENDS: &str = "email emails firstname lastname fullname middlename givenname \
    familyname maidenname surname forename nickname realname legalname displayname username \
    customername holdername cardholder street streetname addressline city zip zipcode postcode \
    postalcode housenumber dob birthday birthdate dateofbirth passport passportnumber \
    accountnumber accountno routingnumber taxid nationalid";
const PERSON_ENDS: &str = "name names address addresses addr recipient sender customer author \
    owner holder payee payer contact patient person user";
/// A name that ends in one of these is about a secret, and not the secret.
const ABOUT: &str = "name path file dir len length size count policy prompt error kind type \
    ttl timeout age cost rounds";
/// A function such as `set_password` names its only text argument.
const VERBS: &str = "set with use check verify hash validate";

/// What a name says of the value that it is given to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    #[default]
    Plain,
    /// Text that reads like a person's name or address is personal data.
    Person,
    /// Random text and bytes are secret, unlike the keys of most maps.
    Key,
    Phone,
    /// Its text, bytes and longer numbers are personal data.
    Personal,
    /// One long word is secret, unlike the tokens of most lexers.
    Token,
    /// Its text, bytes and longer numbers are secret.
    Secret,
    /// It is secret, and so is every number in it.
    Redacted,
    Revealed,
}

impl Verdict {
    pub fn is_secret(self) -> bool {
        matches!(self, Verdict::Token | Verdict::Secret | Verdict::Redacted)
    }

    pub fn is_personal(self) -> bool {
        matches!(self, Verdict::Person | Verdict::Phone | Verdict::Personal)
    }
}

/// `Plain`, unless the name alone makes a secret.
pub fn verdict(name: &str) -> Verdict {
    Some(judge(name))
        .filter(|verdict| verdict.is_secret())
        .unwrap_or_default()
}

/// Judges a name, in whatever case style it is written.
pub fn judge(name: &str) -> Verdict {
    Name::new(name).judge()
}

/// Whether a function of this name is given a secret.
pub fn takes_secret(function: &str) -> bool {
    let name = Name::new(function);
    match has(VERBS, name.word(0)) {
        true => name.judge().is_secret(),
        // A builder's `password(..)` or `api_key(..)`, but not `reset_password(user)`.
        false => has(SECRET_WORDS, &name.letters) || is_secret_key(&name.letters),
    }
}

struct Name {
    /// The letters are in lower case.
    letters: String,
    /// Where each word starts.
    starts: Vec<usize>,
}

impl Name {
    fn new(name: &str) -> Name {
        let (mut letters, mut starts, mut previous) = (String::new(), Vec::new(), '_');
        for c in name.chars() {
            if c.is_alphabetic() {
                if !previous.is_alphabetic() || c.is_uppercase() && previous.is_lowercase() {
                    starts.push(letters.len());
                }
                letters.push(c.to_ascii_lowercase());
            }
            previous = c;
        }
        Name { letters, starts }
    }

    /// Empty beyond the last.
    fn word(&self, position: usize) -> &str {
        let start = |at: usize| self.starts.get(at).copied().unwrap_or(self.letters.len());
        &self.letters[start(position)..start(position.saturating_add(1))]
    }

    fn judge(&self) -> Verdict {
        let count = self.starts.len();
        let ends = || self.starts.iter().map(|start| &self.letters[*start..]);
        let ends_in = |list: &str| ends().any(|end| has(list, end));
        let [last, before_last] = [1, 2].map(|back| self.word(count.wrapping_sub(back)));
        let has_secret_word = (0..count).any(|at| {
            SECRET_WORDS
                .split(' ')
                .any(|known| self.word(at).ends_with(known))
        });
        if ends_in(SHORT_CODES) {
            Verdict::Redacted
        } else if ends_in(TOKEN_ENDS) && (count == 1 || has(TOKEN_PLACES, before_last)) {
            Verdict::Token
        } else if has_secret_word && !has(ABOUT, last)
            || ends_in(SECRET_ENDS)
            || ends().any(is_secret_key)
            || last.ends_with("token")
        {
            Verdict::Secret
        } else if ends_in(KEY_ENDS) {
            Verdict::Key
        } else if ends_in(PHONE_ENDS) {
            Verdict::Phone
        } else if ends_in(PERSONAL_ENDS) {
            Verdict::Personal
        } else if ends_in(PERSON_ENDS) {
            Verdict::Person
        } else {
            Verdict::Plain
        }
    }
}

fn is_secret_key(letters: &str) -> bool {
    let key = letters.strip_suffix('s').unwrap_or(letters);
    key.strip_suffix("key")
        .is_some_and(|usage| has(KEY_USES, usage))
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_words() {
        let expected = [
            (
                Verdict::Secret,
                "PGPASSWORD db_pass x-api-key APIKey signingKey pin access_token",
            ),
            (Verdict::Redacted, "cvv cvv2 card_cvc"),
            (Verdict::Token, "token next_token"),
            (Verdict::Key, "key sort_key public_key max_tokens"),
            (Verdict::Personal, "first_name address_line_2 ZipCode"),
            (Verdict::Person, "name billing_address cookie_name"),
            (
                Verdict::Plain,
                "password_file bypass spin monkey span capacity token_count 0",
            ),
        ];
        for (verdict, names) in expected {
            names
                .split(' ')
                .for_each(|name| assert_eq!(judge(name), verdict, "{name}"));
        }
    }
}
