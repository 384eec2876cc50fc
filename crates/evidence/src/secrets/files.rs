//! Recognises files that hold secrets, and finds their content in the output of `grep` and `diff`.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{Spans, leading, span_of};
use crate::text::file_name;

/// The name patterns of files that hold secrets. Each pattern may contain one `*`.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".env", ".env.*", ".env_*", ".env-*", ".env~", "*.env", ".envrc", ".dev.vars", ".npmrc",
    ".netrc", "_netrc", ".pypirc", ".pgpass", ".htpasswd", "id_rsa*", "id_dsa*", "id_ecdsa*",
    "id_ed25519*", "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", ".git-credentials",
    "credentials", "credentials.toml", "*credentials.json", "client_secret*.json", "secrets.json",
    "secrets.toml", "secrets.yaml", "secrets.yml", "settings.local.json", "*.tfstate",
    "*.tfstate.backup", "*.keystore", "kubeconfig", ".dockercfg", ".my.cnf", ".s3cfg",
    ".vault-token",
];

/// Returns whether the file's name marks it as holding secrets. Templates and public keys do not
/// count.
pub fn is_secret_file(path: &str) -> bool {
    /// A pattern for the names of secret files, split at its `*`.
    type Glob = (&'static str, Option<&'static str>);
    /// The secret file patterns that can match a file name, indexed by the name's last byte. Every
    /// file in a workspace is tested, and this leaves few patterns to try.
    static GLOBS: LazyLock<[Vec<Glob>; 256]> = LazyLock::new(|| {
        let mut by_last_byte = [const { Vec::new() }; 256];
        for name in NAMES {
            let glob =
                name.split_once('*').map_or((*name, None), |(start, end)| (start, Some(end)));
            match name.as_bytes()[name.len() - 1] {
                b'*' => by_last_byte.iter_mut().for_each(|globs| globs.push(glob)),
                last => by_last_byte[usize::from(last)].push(glob),
            }
        }
        by_last_byte
    });
    let name = file_name(path);
    let Some(last) = name.bytes().next_back() else { return false };
    let matches = |&(start, end): &Glob| {
        let mut rest = name.bytes().map(|byte| byte.to_ascii_lowercase());
        start.bytes().all(|byte| rest.next() == Some(byte))
            && match end {
                Some(end) => end.bytes().rev().all(|byte| rest.next_back() == Some(byte)),
                None => rest.next().is_none(),
            }
    };
    if !GLOBS[usize::from(last.to_ascii_lowercase())].iter().any(matches) {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let is_public = |part| matches!(part, "example" | "sample" | "template" | "dist" | "pub");
    !name.split(|c| c == '.' || name.starts_with(".env") && "_-".contains(c)).any(is_public)
        && !matches!(&*name, "process.env" | "import.meta.env")
        && !name.ends_with(".d.ts")
}

/// Returns whether `text` might contain the name of a secret file. This is quicker than testing
/// each word with [`is_secret_file`].
pub(crate) fn hints_at_secret_file(text: &str) -> bool {
    static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let stem = |glob: &&'static str| glob.split('*').find(|part| !part.is_empty());
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA));
        builder.build(NAMES.iter().filter_map(stem)).expect("the stems are few and short")
    });
    STEMS.is_match(text)
}

pub(super) fn find(text: &str, spans: &mut Spans) {
    let mut in_secret_diff = false;
    for line in text.lines() {
        if let Some(path) = diff_header_path(line) {
            in_secret_diff = is_secret_file(path) || in_secret_diff && path == "/dev/null";
        } else if in_secret_diff && line.starts_with(['+', '-', ' ']) {
            spans.push(span_of(text, &line[1..]));
        } else {
            in_secret_diff &= line.is_empty() || line.starts_with(['@', '\\']);
            spans.extend(secret_grep_content(line).map(|content| span_of(text, content)));
        }
    }
}

/// Returns the path in a diff's `---` or `+++` header line, without the quotes that git puts around
/// a path that is not ASCII.
fn diff_header_path(line: &str) -> Option<&str> {
    let header = line.strip_prefix("--- ").or_else(|| line.strip_prefix("+++ "))?;
    // A removed SQL or Lua comment also begins with `--- `.
    let is_prose = header.contains(' ') && !header.contains(['/', '\t']);
    (!is_prose).then(|| leading(header, |c| c != '\t').trim_matches('"'))
}

/// Returns the file content in a line of `grep` output from a secret file: the `A=b` in
/// `.env:3:A=b`, `.env-4-A=b` or `.env:A=b`.
fn secret_grep_content(line: &str) -> Option<&str> {
    const MAX_PATH: usize = 512;
    let start =
        leading(&line[..line.floor_char_boundary(MAX_PATH)], |c| !matches!(c, ' ' | '\t' | '='));
    start.match_indices([':', '-']).find_map(|(at, separator)| {
        let rest = &line[at + 1..];
        let number = leading(rest, |c| c.is_ascii_digit());
        let content = match rest[number.len()..].strip_prefix(separator) {
            Some(content) if !number.is_empty() => content,
            // With a space it is a message or code: `.env: not found`, `item.key: value`.
            _ if separator == ":" && !rest.starts_with(' ') && rest.contains('=') => rest,
            _ => return None,
        };
        // Only a drive letter's colon can be part of the path.
        let path = &line[..at];
        (path.rfind(':').is_none_or(|colon| colon == 1) && is_secret_file(path)).then_some(content)
    })
}
