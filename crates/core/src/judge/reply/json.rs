//! Converts a reply that is a single JSON object into the equivalent reply lines.

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::line::{LineKind, ReplyLine};

pub(super) fn lines(text: &str) -> Option<Vec<ReplyLine>> {
    let Fields(fields) = serde_json::from_str(text).ok()?;
    let mut lines: Vec<_> = fields.iter().map(|(key, value)| line(key, value)).collect();
    // JSON fields have no order, so the verdict is put last, and no field counts as a draft of
    // another.
    lines.sort_by_key(|line| match line.kind {
        LineKind::Prose => 0,
        LineKind::Verdict(_) => 2,
        _ => 1,
    });
    Some(lines)
}

fn line(key: &str, value: &Value) -> ReplyLine {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(is_met) => if *is_met { "OK" } else { "NG" }.to_owned(),
        Value::Null => String::new(),
        _ => value.to_string(),
    };
    let is_ok_field = key.eq_ignore_ascii_case("ok");
    let label = if is_ok_field { "VERDICT" } else { key };
    let kind = match (LineKind::of(&format!("{label}: {text}")), value) {
        (LineKind::Heading, _) => LineKind::Verdict(None),
        // A value that cannot be interpreted may hold an objection, so it prevents an OK.
        (_, Value::Array(_) | Value::Object(_)) | (LineKind::Prose, Value::Bool(false)) => {
            LineKind::Verdict(None)
        }
        (kind, _) => kind,
    };
    ReplyLine { text, kind }
}

/// All the fields of a JSON object, including repeated keys, of which a map would keep only the
/// last.
struct Fields(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}
