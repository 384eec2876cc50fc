//! Text that has been masked, which is the only kind that may be cut, stored or sent.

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
    /// For this crate alone, and only for text that was made from masked text and our own words.
    pub(crate) fn derived(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The slice that `pick` chooses. Its signature keeps it from returning any other text.
    pub fn part(&self, pick: impl for<'t> FnOnce(&'t str) -> &'t str) -> Self {
        Self(pick(self).to_owned())
    }

    /// As [`part`](Self::part), for several slices.
    pub fn parts(&self, pick: impl for<'t> FnOnce(&'t str) -> Vec<&'t str>) -> Vec<Self> {
        pick(self).into_iter().map(Self::derived).collect()
    }

    pub fn trimmed(&self) -> Self {
        self.part(str::trim)
    }

    /// With one space for each run of white space, and none at the ends.
    pub fn on_one_line(&self) -> Self {
        Self(self.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// With `\n` written out, as for a path that must stay on its line.
    pub fn escaping_line_ends(&self) -> Self {
        Self(self.replace(['\n', '\r'], "\\n"))
    }

    pub fn join<'t>(texts: impl IntoIterator<Item = &'t Self>, between: &'static str) -> Self {
        Self(texts.into_iter().map(Self::as_str).collect::<Vec<_>>().join(between))
    }

    /// `template` with a piece in place of each `{}`. [`masked!`](crate::masked!) checks their number.
    pub fn fill(template: &'static str, pieces: &[&dyn Piece]) -> Self {
        let (mut text, mut pieces) = (String::new(), pieces.iter());
        for words in template.split("{}") {
            text += words;
            if let Some(piece) = pieces.next() {
                write!(text, "{piece}").expect("a string takes any text");
            }
        }
        Self(text)
    }
}

/// Like `format!` with bare `{}`s, over what cannot hold a secret: masked texts, numbers and literals.
///
/// ```compile_fail
/// let raw = String::from("output");
/// judgectl_evidence::masked!("it said {}", raw.as_str());
/// ```
#[macro_export]
macro_rules! masked {
    ($template:literal $(, $piece:expr)* $(,)?) => {{
        // Only so that the compiler counts the pieces, and refuses a `{name}`.
        let _ = format_args!(concat!($template) $(, stringify!($piece))*);
        $crate::Masked::fill($template, &[$(&$piece),*])
    }};
}

/// What may go into [`masked!`](crate::masked!).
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
