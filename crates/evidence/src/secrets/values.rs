//! Decides which names and values are secret, and collects the secret values of the environment and
//! of secret files.

use std::collections::BTreeSet;

use super::{MARK, leading, longest_run};

/// The kind of secret that a variable's name suggests, which decides how its value is tested.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrecy {
    /// A name such as `password`, which always means a secret.
    Certain,
    /// A name that ends in `token` or the like, which may be harmless, as in a lexer.
    Token,
    /// A name that ends in `_KEY`, which may be the harmless key of a map or a cache.
    Key,
    /// The name of an `Authorization` header.
    Header,
}

/// Returns the kind of secret that `name` suggests, if any. Only the end of the name counts, so
/// `TOKEN_URL` and `max_tokens` suggest none.
pub(super) fn secrecy(name: &str) -> Option<Secrecy> {
    #[rustfmt::skip]
    const CERTAIN: &[&str] = &[
        "password", "passwd", "passphrase", "secret", "apikey", "accesskey", "secretkey",
        "privatekey", "signingkey", "encryptionkey", "masterkey", "secretkeybase", "authtoken",
        "accesstoken", "refreshtoken", "apitoken", "accountkey", "accesssignature", "pwd",
    ];
    let ends = |word: &str| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphabetic);
        word.bytes()
            .rev()
            .all(|letter| letters.next().is_some_and(|b| b.eq_ignore_ascii_case(&letter)))
    };
    if CERTAIN.iter().any(|word| ends(word)) {
        Some(Secrecy::Certain)
    } else if ends("token")
        || name == "sig"
        || ["_PASS", "_pass", "_PW", "_PAT", "_AUTH", "_auth", "_CREDENTIALS"]
            .iter()
            .any(|end| name.ends_with(end))
    {
        Some(Secrecy::Token)
    } else if ends("authorization") {
        Some(Secrecy::Header)
    } else {
        (name.ends_with("_KEY") && !ends("publickey")).then_some(Secrecy::Key)
    }
}

/// Returns whether `value` looks random: it mixes letters and digits, or is too long to be a word.
pub(super) fn is_random(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    value.len() >= 7 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
        || longest_run(value) >= 32
}

/// Returns whether `value` is too common to be masked, such as a short word, a number or a path.
/// Masking it would garble unrelated text.
pub(super) fn is_ordinary(value: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "changeme", "default", "development", "disabled", "enabled", "example", "localhost",
        "optional", "password", "postgres", "production", "required", "secret", "staging", "string",
        "undefined",
    ];
    // One Base64 secret in 64 starts with a slash.
    let is_base64 = value.len() >= 32
        && value.bytes().filter(u8::is_ascii_uppercase).count() >= 6
        && !value.contains(['.', '-', '_', ' ']);
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\");
    value.len() < 6
        || WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
        || value.len() < 16 && value.chars().all(|c| c.is_ascii_digit() || ".:_".contains(c))
        || is_path && !is_base64
}

/// The secret values that must be masked wherever they appear.
#[derive(Default)]
pub(super) struct Known {
    pub values: BTreeSet<String>,
}

impl Known {
    pub fn add_variable(&mut self, name: &str, value: &str) {
        self.add_password_in(value);
        match secrecy(name) {
            Some(Secrecy::Key) if is_setting(value) => {}
            Some(_) => value.lines().for_each(|line| self.add(line.trim())),
            None => {}
        }
    }

    pub fn add_file(&mut self, content: &str) {
        for line in without_public_blocks(content.trim_start_matches('\u{feff}')) {
            // A key that was commented out may well be live.
            let is_comment = line.starts_with(['#', ';']);
            let mut words = line.split_whitespace().skip_while(|&word| word != "password");
            if let Some(netrc_password) = words.nth(1).filter(|_| !is_comment) {
                self.add(netrc_password);
            }
            self.add_password_in(line);
            let pair = line
                .split_once('=')
                .filter(|_| !line.starts_with('"'))
                .or_else(|| line.split_once(": "));
            if line.len() >= 32 && is_encoded(line) {
                self.add(line.trim_end_matches('"'));
            } else if let Some((name, value)) = pair {
                let (name, value) = (name.trim().trim_matches('"'), unquoted(value.trim()));
                self.add_variable(name, value);
                let is_plain = is_setting(value) || !hints_at_secret(name) && is_readable(value);
                if !is_comment && !is_plain {
                    self.add(value);
                }
            }
        }
    }

    fn add_password_in(&mut self, text: &str) {
        let password = text.split_once("://").and_then(|(_, address)| password(address));
        if let Some(password) = password.filter(|password| !is_setting(password)) {
            self.add(password);
        }
    }

    pub fn add(&mut self, value: &str) {
        let is_word = value.len() < 8 && !is_random(value);
        let is_reference = value.starts_with("${") || value.starts_with("$(");
        let is_marker = value.starts_with("-----") && value.len() < 48 || value.contains(MARK);
        if !(is_word || is_reference || is_marker || is_ordinary(value)) {
            self.values.insert(value.replace('\\', "\\\\").replace('"', "\\\""));
            self.values.insert(value.to_owned());
        }
    }
}

/// Returns the lines of `content` without the bodies of certificates and public keys, which are not
/// secret.
pub(super) fn without_public_blocks(content: &str) -> impl Iterator<Item = &str> {
    let mut in_public_block = false;
    content.lines().map(str::trim).filter(move |line| {
        if in_public_block && !line.is_empty() && is_encoded(line) {
            return false;
        }
        let label = line.strip_suffix("-----").and_then(|rest| rest.rsplit_once("-----BEGIN "));
        in_public_block = label.is_some_and(|(_, label)| {
            label.contains("CERTIFICATE") || label.contains("PUBLIC KEY")
        });
        true
    })
}

/// Returns whether `line` consists only of Base64, apart from a closing quote.
fn is_encoded(line: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    line.trim_end_matches(['=', '"']).bytes().all(is_base64)
}

/// Returns whether `value` looks like an ordinary setting, such as `verbose`, `us-east-1` or
/// `http://localhost:3000`. Such a value is masked only if its name marks it as secret.
pub(super) fn is_setting(value: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_.:".contains(c);
    let is_address =
        value.contains("://") && !value.contains(['@', '?']) && longest_run(value) < 16;
    let is_word = value.chars().all(|c| c.is_ascii_alphabetic() || c == ' ');
    let is_slug = value.chars().all(is_plain) && value.contains(['-', '_', '.', ':']);
    let is_relative_path = value.contains('/') && value.chars().all(|c| is_plain(c) || c == '/');
    is_address
        || value.starts_with("localhost:")
        || value.len() <= 12 && (is_word || is_slug)
        || is_relative_path && longest_run(value) < 16
}

/// Returns whether any part of `name` suggests a secret, as in `SECRET_SAUCE` or `db_pw`.
pub(super) fn hints_at_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [
        "pass", "pw", "secret", "token", "key", "salt", "pepper", "seed", "mnemonic", "cred",
        "private",
    ]
    .iter()
    .any(|word| name.contains(word))
}

/// Returns whether `value` consists of readable words and numbers, as `claude-sonnet-4-5`,
/// `Asia/Tokyo` and `Qwen2.5-Coder-7B` do.
pub(super) fn is_readable(value: &str) -> bool {
    let parts: Vec<_> = value.split(|c| " -_./:,@".contains(c)).collect();
    let is_word = |word: &str| {
        let capitals = word.chars().filter(|c| c.is_uppercase()).count();
        word.chars().all(char::is_alphabetic) && (capitals <= 3 || capitals == word.len())
    };
    let is_plain = |part: &&str| {
        let word = if parts.len() > 1 { part.trim_end_matches(char::is_numeric) } else { part };
        let is_short = part.len() <= 4 && part.chars().all(char::is_alphanumeric);
        longest_run(part) < 16 && (is_word(word) || is_short)
    };
    // A key may come in short groups: `7GH2-K9X4-P3M8`.
    let mixed = parts.iter().filter(|part| !is_word(part) && !part.chars().all(char::is_numeric));
    parts.iter().all(is_plain)
        && mixed.count() <= 2
        && !(value.contains(':') && value.contains('@'))
}

fn unquoted(value: &str) -> &str {
    match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            value[1..].rsplit_once(quote).map_or(&value[1..], |(inside, _)| inside)
        }
        _ => value.split_once(" #").map_or(value, |(value, _comment)| value.trim_end()),
    }
}

/// Returns the password in a URL. `address` is the part of the URL after `://`.
pub(super) fn password(address: &str) -> Option<&str> {
    let authority = leading(address, |c| !c.is_whitespace() && !"/\"'`,\\".contains(c));
    let (_user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    (!is_placeholder(password)).then_some(password)
}

/// Returns whether `value` is a placeholder for a value that is filled in elsewhere, such as
/// `${TOKEN}` or `<password>`.
pub(super) fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '{', '<', '[', '(', '*'])
        || value.starts_with("%s")
        || value.starts_with("%(")
        || value.contains("${")
        || value.contains("...")
}
