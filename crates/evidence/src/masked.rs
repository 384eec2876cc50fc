//! Masked text, which is the only kind of text that may be truncated, stored or sent.

mod cut;

use std::fmt::{self, Write};
use std::ops::{AddAssign, Deref};

use serde::{Deserialize, Serialize};

/// Text with no recognised secret in it.
///
/// It comes from [`Masker::mask`](crate::secrets::Masker::mask), from a literal in our own code,
/// from other masked texts, or from a file that was written from one.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Masked(String);

impl Masked {
    /// Wraps `text` as masked without scanning it for secrets. The text must have been built only
    /// from masked text and literals.
    pub(crate) fn derived(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the substring that `pick` selects, still as masked text. The signature of `pick`
    /// prevents it from returning text from another source.
    pub fn part(&self, pick: impl for<'t> FnOnce(&'t str) -> &'t str) -> Self {
        Self(pick(self).to_owned())
    }

    /// Returns the substrings that `pick` selects, each still as masked text.
    pub fn parts(&self, pick: impl for<'t> FnOnce(&'t str) -> Vec<&'t str>) -> Vec<Self> {
        pick(self).into_iter().map(Self::derived).collect()
    }

    pub fn trimmed(&self) -> Self {
        self.part(str::trim)
    }

    /// Returns the text trimmed, with each run of white space replaced by one space.
    pub fn on_one_line(&self) -> Self {
        Self(self.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Returns the text with each line break written as `\n`, for example to keep a path on one
    /// line.
    pub fn escaping_line_ends(&self) -> Self {
        Self(self.replace(['\n', '\r'], "\\n"))
    }

    pub fn join<'t>(texts: impl IntoIterator<Item = &'t Self>, between: &'static str) -> Self {
        Self(texts.into_iter().map(Self::as_str).collect::<Vec<_>>().join(between))
    }

    /// Returns `template` with each `{}` replaced by the next of `pieces`. Prefer
    /// [`masked!`](crate::masked!), which checks the number of pieces at compile time.
    pub fn fill(template: &'static str, pieces: &[&dyn Piece]) -> Self {
        let mut text = String::new();
        let mut pieces = pieces.iter();
        for words in template.split("{}") {
            text += words;
            if let Some(piece) = pieces.next() {
                write!(text, "{piece}").expect("a string takes any text");
            }
        }
        Self(text)
    }
}

/// Formats a [`Masked`] text, like `format!` with bare `{}` placeholders. It accepts only values
/// that cannot contain a secret: masked texts, numbers and literals.
///
/// ```compile_fail
/// let raw = String::from("output");
/// judgectl_evidence::masked!("it said {}", raw.as_str());
/// ```
#[macro_export]
macro_rules! masked {
    ($template:literal $(, $piece:expr)* $(,)?) => {{
        // This line only makes the compiler count the pieces and reject a `{name}` placeholder.
        let _ = format_args!(concat!($template) $(, stringify!($piece))*);
        $crate::Masked::fill($template, &[$(&$piece),*])
    }};
}

/// A value that cannot contain a secret, and so may be an argument of [`masked!`](crate::masked!).
pub trait Piece: fmt::Display {}

impl Piece for Masked {}
impl Piece for &Masked {}
impl Piece for &'static str {}
impl Piece for u32 {}
impl Piece for u64 {}
impl Piece for usize {}

impl From<&'static str> for Masked {
    fn from(words: &'static str) -> Self {
        Self(words.to_owned())
    }
}

impl From<Masked> for String {
    fn from(text: Masked) -> Self {
        text.0
    }
}

impl FromIterator<Masked> for Masked {
    fn from_iter<I: IntoIterator<Item = Self>>(texts: I) -> Self {
        Self(texts.into_iter().map(String::from).collect())
    }
}

impl AddAssign<&Masked> for Masked {
    fn add_assign(&mut self, more: &Self) {
        self.0 += more;
    }
}

impl Deref for Masked {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Masked {
    fn as_ref(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for Masked {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl PartialEq<String> for Masked {
    fn eq(&self, other: &String) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
