//! Lenient JSON types that borrow from their input. Logs use one field name for values of several
//! shapes, and `#[serde(untagged)]` would copy each value into a tree in order to try them.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A JSON value that may be a string, an object or an array. Any other value is read as `Nothing`.
#[derive(Default)]
pub enum Loose<'a, T> {
    #[default]
    Nothing,
    Text(Cow<'a, str>),
    One(T),
    Many(Vec<T>),
}

impl<T> Loose<'_, T> {
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Nothing)
    }

    /// Returns the value if it is a JSON string, and an empty string otherwise.
    pub fn as_str(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn one(self) -> Option<T> {
        match self {
            Self::One(value) => Some(value),
            _ => None,
        }
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Loose<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LooseVisitor(PhantomData))
    }
}

struct LooseVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for LooseVisitor<T> {
    type Value = Loose<'de, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Loose::Nothing)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(Loose::Nothing)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Loose::Nothing)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(Loose::Nothing)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Loose::Nothing)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Loose::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Loose::Text(text.to_owned().into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Loose::One)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(seq)).map(Loose::Many)
    }
}

/// One part of a message's content in the Anthropic or OpenAI API. Only its text is read.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Part<'a> {
    #[serde(borrow)]
    text: Raw<'a>,
}

impl Loose<'_, Part<'_>> {
    pub fn into_text(self) -> String {
        match self {
            Self::Nothing => String::new(),
            Self::Text(text) => text.into_owned(),
            Self::One(part) => part.text.text().into_owned(),
            Self::Many(parts) => {
                let texts = parts.iter().map(|part| part.text.text());
                texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
            }
        }
    }
}

/// An optional JSON value that is left undecoded until it is needed.
#[derive(Clone, Copy, Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Raw<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Raw<'a> {
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    /// Returns the content of a JSON string without unescaping it, which suits types, ids and
    /// timestamps. Returns an empty string for any other value.
    pub fn word(self) -> &'a str {
        self.json().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    /// Returns the unescaped content of a JSON string, or an empty string for any other value.
    pub fn text(self) -> Cow<'a, str> {
        let word = self.word();
        if !word.contains('\\') {
            return word.into();
        }
        self.parse::<String>()
            .or_else(|| serde_json::from_str(&replace_lone_surrogates(self.json())?).ok())
            .unwrap_or_default()
            .into()
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }
}

/// Returns a copy of `json` with each unpaired surrogate escape (`\uD800` to `\uDFFF`) replaced by
/// U+FFFD, or `None` if it has none. JavaScript writes such an escape when it cuts a string inside
/// an emoji, and `serde_json` rejects it.
pub fn replace_lone_surrogates(json: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut repaired = None;
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next = at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                repaired
                    .get_or_insert_with(|| json.to_owned())
                    .replace_range(at..at + 6, "\\ufffd");
            }
            _ => {}
        }
    }
    repaired
}
