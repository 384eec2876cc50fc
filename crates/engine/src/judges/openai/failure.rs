//! Works out from a server's error whether, and when, another try can succeed.

use std::time::Duration;

use chrono::DateTime;
use http::{HeaderMap, StatusCode};
use judgectl_core::judge::Failure;
use judgectl_core::time::Timestamp;
use serde_json::Value;

use super::error::ServerError;

/// What OpenAI, vLLM, llama.cpp and Gemini write when a prompt does not fit. They share no code for it.
const CONTEXT_ERRORS: [&str; 5] =
    ["context_length", "context length", "context size", "context window", "number of tokens"];
/// The longest wait for a rate limit's reset that is accepted from a server. A longer one is cut to
/// this.
const MAX_RESET: Duration = Duration::from_secs(31 * 24 * 60 * 60);

/// The failure of a request to a Chat Completions server that brought no usable reply.
pub struct Rejection {
    pub failure: Failure,
    pub error: anyhow::Error,
    /// The feature of the request, tools or pictures, that the server's error suggests it does not
    /// support.
    pub suspect: Option<Feature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Tools,
    Pictures,
}

impl Rejection {
    pub fn new(failure: Failure, error: impl Into<anyhow::Error>) -> Self {
        Self { failure, error: error.into(), suspect: None }
    }

    /// Classifies a server's HTTP response that holds no chat completion as a permanent failure, a
    /// transient one or a rate limit.
    pub fn of(status: StatusCode, headers: &HeaderMap, body: &str, now: Timestamp) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its error in a list, and older versions of vLLM do not wrap it at all.
        let places = [&json["error"], &json[0]["error"], &json["choices"][0]["error"]];
        let error = places.into_iter().find(|error| !error.is_null()).unwrap_or(&json);
        let message = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        let inner_status = error["code"].as_u64().filter(|_| status.is_success());
        let status = inner_status.unwrap_or(status.as_u16().into());
        let said = format!("HTTP {status}: {}", message.trim());
        let body = body.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| body.contains(word));

        let permanent = |error| Self::new(Failure::Permanent, error);
        let transient = |error| Self::new(Failure::Transient, error);
        let rejection = match status {
            401 | 403 => return permanent(ServerError::KeyRefused { said }),
            // Gemini refuses a key with 400.
            400 if mentions(&["api key"]) => return permanent(ServerError::KeyRefused { said }),
            402 => return permanent(ServerError::NoCredit { said }),
            429 if mentions(&["insufficient_quota"]) => {
                return permanent(ServerError::NoCredit { said });
            }
            429 => return Self::of_rate_limit(reset_time(headers, error, now), said, now),
            200..300 if json.get("error").is_none() => {
                return transient(ServerError::NoCompletion { said });
            }
            300..400 => return permanent(ServerError::Redirected { said }),
            _ if status == 413 || mentions(&CONTEXT_ERRORS) => {
                return permanent(ServerError::ContextTooSmall { said });
            }
            404 => permanent(ServerError::NotFound { said }),
            _ => transient(ServerError::Failed { said }),
        };
        let suspect = if mentions(&["image", "multimodal"]) {
            Some(Feature::Pictures)
        } else {
            mentions(&["tool", "function call"]).then_some(Feature::Tools)
        };
        Self { suspect, ..rejection }
    }

    fn of_rate_limit(reset: Option<Timestamp>, said: String, now: Timestamp) -> Self {
        let Some(reset) = reset else {
            return Self::new(Failure::Transient, ServerError::RateLimited { said });
        };
        let whole_seconds = Duration::from_secs(reset.since(now).as_secs().max(1));
        let time = humantime::format_duration(whole_seconds).to_string();
        Self::new(Failure::LimitedUntil(reset), ServerError::LimitedFor { said, time })
    }
}

/// Returns when a rate limit resets, from the standard header or from what a vendor has in its place.
fn reset_time(headers: &HeaderMap, error: &Value, now: Timestamp) -> Option<Timestamp> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let after = |time: Duration| now + time.min(MAX_RESET);
    let in_seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok().map(after);
    let in_words = |text: &str| humantime::parse_duration(text).ok().map(after);
    let at_date = |text: &str| {
        let millis = DateTime::parse_from_rfc2822(text).ok()?.timestamp_millis();
        Some(Timestamp::from_millis(millis.try_into().ok()?))
    };
    let standard =
        header("retry-after").and_then(|text| in_seconds(text).or_else(|| at_date(text)));
    let of_openai = ["x-ratelimit-reset-requests", "x-ratelimit-reset-tokens"].map(header);
    let details = error["details"].as_array().into_iter().flatten();
    let of_gemini = details.map(|detail| detail["retryDelay"].as_str());
    let of_openrouter = header("x-ratelimit-reset").and_then(|millis| millis.parse().ok());
    let in_body = error["resets_at"].as_u64().map(|seconds| seconds.saturating_mul(1000));
    standard
        .or_else(|| of_openai.into_iter().chain(of_gemini).flatten().filter_map(in_words).max())
        .or(in_body.or(of_openrouter).map(Timestamp::from_millis))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tuesday, 14 November 2023, 22:13:20 UTC.
    const NOW: Timestamp = Timestamp::from_millis(1_700_000_000_000);

    fn rejection(status: u16, header: &'static str, body: &str) -> Rejection {
        let header = header.split_once(": ");
        let header = header.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Rejection::of(status.try_into().unwrap(), &HeaderMap::from_iter(header), body, NOW)
    }

    #[test]
    fn a_reset_is_read_however_the_server_gives_it() {
        let in_90_seconds = Failure::LimitedUntil(NOW + Duration::from_secs(90));
        for (header, body) in [
            ("retry-after: 90", ""),
            ("retry-after: Tue, 14 Nov 2023 22:14:50 GMT", ""),
            ("x-ratelimit-reset-tokens: 1m30s", ""),
            ("x-ratelimit-reset: 1700000090000", ""),
            ("", r#"{"error": {"resets_at": 1700000090}}"#),
            ("", r#"[{"error": {"code": 429, "details": [{}, {"retryDelay": "90s"}]}}]"#),
        ] {
            assert_eq!(rejection(429, header, body).failure, in_90_seconds, "{header}{body}");
        }
        for header in ["", "retry-after: -1", "retry-after: soon", "retry-after: 1e999"] {
            assert_eq!(rejection(429, header, "").failure, Failure::Transient, "{header}");
        }
    }

    #[test]
    fn the_errors_of_other_servers_are_understood() {
        use Failure::{Permanent, Transient};
        let tools = Some(Feature::Tools);
        for (status, body, failure, suspect, words) in [
            (
                400,
                r#"[{"error": {"message": "API key not valid."}}]"#,
                Permanent,
                None,
                "refused the key",
            ),
            (
                400,
                r#"{"error": {"code": 400, "message": "exceeds the available context size"}}"#,
                Permanent,
                None,
                "too long",
            ),
            (
                400,
                r#"{"message": "This model's maximum context length is 8192"}"#,
                Permanent,
                None,
                "too long",
            ),
            (
                200,
                r#"{"error": {"code": 402, "message": "Add credit"}}"#,
                Permanent,
                None,
                "no credit",
            ),
            (200, "<html>Welcome", Transient, None, "no chat completion"),
            (307, "", Permanent, None, "redirects"),
            (
                400,
                r#"{"error": {"message": "gemma does not support tools"}}"#,
                Transient,
                tools,
                "gemma",
            ),
            (
                404,
                r#"{"error": "No endpoints found that support tool use"}"#,
                Permanent,
                tools,
                "No endpoints",
            ),
            (
                500,
                r#"{"error": {"message": "image input is not supported"}}"#,
                Transient,
                Some(Feature::Pictures),
                "500",
            ),
        ] {
            let rejection = rejection(status, "", body);
            assert_eq!((rejection.failure, rejection.suspect), (failure, suspect), "{body}");
            assert!(rejection.error.to_string().contains(words), "{}", rejection.error);
        }
    }
}
