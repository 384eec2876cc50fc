//! Stores a text of several lines as a JSON array, so that recordings read and diff by line.
//!
//! Use as `#[serde(with = "crate::lines")]`.

use serde::{Deserialize, Deserializer, Serializer};

use crate::Masked;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or an array of lines")]
enum Stored {
    One(String),
    Many(Vec<String>),
}

impl From<Stored> for Masked {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::One(text) => Masked::derived(text),
            Stored::Many(lines) => Masked::derived(lines.join("\n")),
        }
    }
}

pub fn serialize<S: Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
    if text.contains('\n') { to.collect_seq(text.split('\n')) } else { to.serialize_str(text) }
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Masked, D::Error> {
    Stored::deserialize(from).map(Masked::from)
}

pub mod option {
    use super::{Deserialize, Deserializer, Masked, Serializer, Stored};

    pub fn serialize<S: Serializer>(text: &Option<Masked>, to: S) -> Result<S::Ok, S::Error> {
        match text {
            Some(text) => super::serialize(text, to),
            None => to.serialize_none(),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Masked>, D::Error> {
        Ok(Option::<Stored>::deserialize(from)?.map(Masked::from))
    }
}
