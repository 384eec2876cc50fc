//! Lengths of time, as a config file or a flag gives them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

/// A length of time, such as "90s", "4m" or "1h 30m".
#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        // Lower case also keeps "5M" from meaning five months.
        match humantime::parse_duration(&text.nfkc().collect::<String>().to_lowercase()) {
            Ok(span) if !span.is_zero() && span <= YEAR => Ok(Self(span)),
            _ => Err(format!(
                "{text:?} is no length of time; write one like \"90s\", \"4m\" or \"2h\""
            )),
        }
    }
}

/// A length of time to wait, such as "30m" or "6h", or "0" not to wait.
#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct MaxWait(pub Duration);

impl TryFrom<String> for MaxWait {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.nfkc().collect::<String>().to_lowercase().trim() {
            "0" | "0s" | "0m" | "0h" => Ok(Self(Duration::ZERO)),
            _ => Span::try_from(text).map(|Span(time)| Self(time)),
        }
    }
}
