//! Masks secrets before anything is sent, stored or printed.
//!
//! The scanners are written by hand, as compiling their regular expressions would take longer than
//! the rest of a round.

mod arguments;
mod files;
mod literals;
mod pem;
mod shapes;
mod values;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::{Masked, hash, plain};

pub(crate) use files::hints_at_secret_file;
pub use files::is_secret_file;

/// How every mark begins: `[masked]`, or `[masked#3f9a1c]` from a masker with a key.
const MARK: &str = "[masked";
const MARK_DIGITS: usize = 6;
/// Masking one secret can uncover the edge of its neighbour, so passes repeat until none is found.
const MAX_PASSES: usize = 8;

type Spans = Vec<Range<usize>>;
type Key = LazyLock<Option<Vec<u8>>, Box<dyn FnOnce() -> Option<Vec<u8>> + Send>>;

/// Recognises secrets by their shape, by their context, and by the values that it was given.
///
/// It has no `Debug`, which would print those values.
#[derive(Clone, Default)]
pub struct Masker {
    known: Option<AhoCorasick>,
    key: Option<Arc<Key>>,
}

impl Masker {
    /// `secret_files` are the contents of the workspace's `.env`-like files.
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
        Self { known, key: None }
    }

    /// Gives each secret a mark of its own, so that a reader can tell two apart. The mark is a hash
    /// under `key`, without which it confirms no guess. The key is fetched at the first secret.
    pub fn with_key(self, key: impl FnOnce() -> Option<Vec<u8>> + Send + 'static) -> Self {
        Self { key: Some(Arc::new(LazyLock::new(Box::new(key)))), ..self }
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        !self.find(&plain(text)).is_empty()
    }

    /// Strips what a terminal would act on, as a colour code inside a secret disguises it, and then
    /// replaces each secret with a mark. No line is lost, and masking again changes nothing.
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

    /// No span holds a line end.
    fn find(&self, text: &str) -> Spans {
        let mut spans = Spans::new();
        if let Some(known) = &self.known {
            spans.extend(known.find_overlapping_iter(text).map(|found| found.range()));
        }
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
        let (mut out, mut done) = (String::with_capacity(text.len()), 0);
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

/// For what a parser, a message or a view has made out of masked texts. It knows no secret by its
/// value, so text from outside needs the run's own [`Masker`] instead.
pub fn remask(text: &str) -> Masked {
    Masker::default().mask(text)
}

fn is_mark(text: &str) -> bool {
    let inside = text.strip_prefix(MARK).and_then(|rest| rest.strip_suffix(']'));
    inside.is_some_and(|it| it.is_empty() || it.starts_with('#') && it.len() == 1 + MARK_DIGITS)
}

/// Where `part`, which must be a slice of `text`, lies in it.
fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The longest start of `text` whose characters all satisfy `keep`.
fn leading(text: &str, keep: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !keep(c)).unwrap_or(text.len())]
}

/// Words and identifiers break up sooner than random text does.
fn longest_run(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}
