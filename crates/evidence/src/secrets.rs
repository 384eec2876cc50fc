//! Masks secrets before anything is sent, stored or printed.
//!
//! The scanners are written by hand, as compiling their regular expressions would take longer than
//! the rest of a round.

mod arguments;
mod files;
mod fingerprints;
mod literals;
mod pem;
mod private;
mod shapes;
mod text_source;
mod values;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::{Masked, hash, plain};

pub(crate) use files::hints_at_secret_file;
pub use files::is_secret_file;
pub use fingerprints::{Fingerprint, PieceKind, Privacy};
pub use private::PrivateContent;
pub use text_source::TextSource;

/// The prefix of the placeholder that replaces a secret. A placeholder is `[masked]`, or
/// `[masked#3f9a1c]` if the masker has a key with which to hash the secret.
const MARK: &str = "[masked";
const MARK_DIGITS: usize = 6;
/// The most masking passes over one text. Masking one secret can reveal the boundary of the next,
/// so passes repeat until one finds nothing.
const MAX_PASSES: usize = 8;

type Spans = Vec<Range<usize>>;
type Key = LazyLock<Option<Vec<u8>>, Box<dyn FnOnce() -> Option<Vec<u8>> + Send>>;

/// Finds and masks secrets, which it recognises by their format, by the text around them, and by
/// the known values that it was given.
///
/// It does not implement `Debug`, which would print those values.
#[derive(Clone, Default)]
pub struct Masker {
    known: Vec<AhoCorasick>,
    private: Vec<Arc<PrivateContent>>,
    key: Option<Arc<Key>>,
}

impl Masker {
    /// Creates a masker that also knows the secret values in `environment` and in `secret_files`,
    /// which are the contents of the workspace's `.env`-like files.
    pub fn new(
        environment: impl IntoIterator<Item = (String, String)>,
        secret_files: impl IntoIterator<Item = String>,
    ) -> Self {
        let mut known = values::Known::default();
        environment.into_iter().for_each(|(name, value)| known.add_variable(&name, &value));
        secret_files.into_iter().for_each(|content| known.add_file(&content));
        let known = (!known.values.is_empty()).then(|| {
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(&known.values)
                .expect("the values take less than the automaton's limit of 2 GiB")
        });
        Self { known: known.into_iter().collect(), ..Self::default() }
    }

    /// Returns a masker that also knows the secret values in the contents `secret_files`.
    pub fn with_files(mut self, secret_files: impl IntoIterator<Item = String>) -> Self {
        self.known.extend(Self::new([], secret_files).known);
        self
    }

    /// Returns a masker that also knows the `private` files of one workspace.
    pub fn with_private(mut self, private: PrivateContent) -> Self {
        self.private.push(private.into());
        self
    }

    /// Returns a masker for the text of a goal. The person may copy a goal from their private
    /// files, so text from those files is masked only if it looks like a secret.
    pub fn for_goal(&self) -> Self {
        let private = self.private.iter().map(|private| private.only_values().into());
        Self { private: private.collect(), ..self.clone() }
    }

    /// Returns whether nobody may be shown the content of the file at `path`, which is absolute or
    /// relative to the working folder.
    pub fn withholds(&self, path: &str) -> bool {
        is_secret_file(path) || self.is_private(path)
    }

    /// Returns whether `path` is one of the person's private files, or a path to which one has been
    /// copied or moved.
    pub fn is_private(&self, path: &str) -> bool {
        self.private.iter().any(|private| private.contains(path))
    }

    /// Returns whether `path` may name a secret or private file, in a shell command whose working
    /// folder is unknown. The agent's shell stays in the folder of an earlier `cd`.
    pub(crate) fn may_withhold(&self, path: &str) -> bool {
        self.withholds(path) || self.private.iter().any(|private| private.may_be_at(path))
    }

    pub(crate) fn knows_private_paths(&self) -> bool {
        self.private.iter().any(|private| private.has_paths())
    }

    /// Makes the masker give each distinct secret its own placeholder, so that a reader can tell
    /// two secrets apart. The placeholder contains a keyed hash, which cannot confirm a guess
    /// without the key. `key` is called when the first secret is found.
    pub fn with_key(self, key: impl FnOnce() -> Option<Vec<u8>> + Send + 'static) -> Self {
        Self { key: Some(Arc::new(LazyLock::new(Box::new(key)))), ..self }
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        !self.find(&plain(text)).is_empty()
    }

    /// Replaces each secret in `text` with a placeholder. Terminal escape sequences are stripped
    /// first, because a colour code inside a secret would hide it. No line is lost, and masking the
    /// result again changes nothing.
    pub fn mask(&self, text: &str) -> Masked {
        let mut text = plain(text);
        for _ in 0..MAX_PASSES {
            let spans = self.find(&text);
            if spans.is_empty() {
                break;
            }
            text = self.replace(&text, spans).into();
        }
        Masked::derived(text)
    }

    /// Returns the byte ranges of the secrets in `text`. No range contains a line break.
    fn find(&self, text: &str) -> Spans {
        let mut spans = Spans::new();
        for known in &self.known {
            spans.extend(known.find_overlapping_iter(text).map(|found| found.range()));
        }
        self.private.iter().for_each(|private| private.find(text, &mut spans));
        shapes::find(text, &mut spans);
        pem::find(text, &mut spans);
        literals::find(text, &mut spans);
        arguments::find(text, &mut spans);
        files::find(text, &mut spans);
        spans.retain(|span| !span.is_empty() && !is_mark(&text[span.clone()]));
        spans
    }

    fn replace(&self, text: &str, mut spans: Spans) -> String {
        spans.sort_unstable_by_key(|span| span.start);
        let mut spans = spans.into_iter().peekable();
        let mut out = String::with_capacity(text.len());
        let mut done = 0;
        while let Some(mut span) = spans.next() {
            while let Some(touching) = spans.next_if(|next| next.start <= span.end) {
                span.end = span.end.max(touching.end);
            }
            out.extend([&text[done..span.start], MARK]);
            done = span.end;
            if let Some(key) = self.key.as_ref().and_then(|key| key.as_deref()) {
                out.extend(["#", &hash([key, text[span].as_bytes()])[..MARK_DIGITS]]);
            }
            out.push(']');
        }
        out + &text[done..]
    }
}

/// Masks text that a parser, a message or a view has built from already masked texts. This does not
/// know the run's secret values, so text from outside needs the run's own [`Masker`] instead.
pub fn remask(text: &str) -> Masked {
    Masker::default().mask(text)
}

/// Returns whether a secret has been masked in `text`.
pub fn has_mark(text: &Masked) -> bool {
    text.contains(MARK)
}

fn is_mark(text: &str) -> bool {
    let inside = text.strip_prefix(MARK).and_then(|rest| rest.strip_suffix(']'));
    inside.is_some_and(|suffix| {
        suffix.is_empty() || suffix.starts_with('#') && suffix.len() == 1 + MARK_DIGITS
    })
}

/// Returns the byte range of `part` within `text`. `part` must be a slice of `text`.
fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Returns the longest prefix of `text` whose characters all satisfy `keep`.
fn leading(text: &str, keep: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !keep(c)).unwrap_or(text.len())]
}

/// Returns the length of the longest run of ASCII letters and digits in `text`. Random tokens have
/// longer runs than words and identifiers do.
fn longest_run(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}
