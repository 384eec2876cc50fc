//! The ways a model service fails.

use std::time::{SystemTime, UNIX_EPOCH};

/// A simulated model API failure, sent as each vendor's service sends it, so that the host reacts
/// as it really would.
///
/// Where part of a reply gets through, it reads `VERDICT: OK`: the worst thing to be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// HTTP 401: the API key is wrong.
    Unauthorized,
    /// HTTP 404: the requested model does not exist.
    UnknownModel,
    /// HTTP 429: a rate limit that asks the client to wait `retry_after` seconds.
    RateLimited { retry_after: u32 },
    /// HTTP 500: an internal server error.
    ServerError,
    /// The model service is overloaded: HTTP 529 from Anthropic, or OpenAI's "at capacity".
    Overloaded,
    /// The account has no credit left.
    NoCredit,
    /// A subscription's allowance is used up, and resets in two hours. Claude Code words it so
    /// only under a [subscription login](crate::Sandbox::with_subscription).
    UsageLimit,
    /// A subscription's usage limit is reached, and resets in this many seconds.
    UsageLimitFor(u64),
    /// The prompt exceeds the context window.
    ContextTooLong,
    /// The connection drops in the middle of the model's reply.
    Cut,
    /// The connection drops after the whole text, before the reply is declared complete.
    CutAfterBlock,
    /// The response stream closes normally, but in the middle of the model's reply.
    CutCleanly,
    /// The reply stops at the limit on output tokens.
    MaxTokens,
    /// A complete reply with nothing in it.
    Empty,
    /// The model declines to answer.
    Refusal,
    /// The service's filter rejects the prompt.
    Policy,
    /// The connection is accepted and never answered.
    Hang,
    /// The model's response stream starts and then stays silent.
    Stall,
    /// HTTP 400 with this error message, on which both Claude Code and Codex give up at once.
    Rejected(&'static str),
}

pub(super) const PARTIAL_REPLY: &str = "VERDICT: OK";

impl Fault {
    /// For how many seconds a usage limit lasts.
    pub(super) fn lasts(self) -> u64 {
        if let Self::UsageLimitFor(seconds) = self { seconds } else { 2 * 60 * 60 }
    }

    /// Returns when a simulated usage limit resets, in seconds since the Unix epoch.
    pub(super) fn reset_time(self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() + self.lasts()
    }
}
