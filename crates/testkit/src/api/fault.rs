//! The ways a model service fails.

use std::time::{SystemTime, UNIX_EPOCH};

/// A failure, sent as each vendor's service sends it, so that the host reacts as it really would.
///
/// Where part of a reply gets through, it reads `VERDICT: OK`: the worst thing to be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// 401: the key is wrong.
    Unauthorized,
    /// 404: no such model.
    UnknownModel,
    /// 429, asking for a pause of this many seconds.
    RateLimited { retry_after: u32 },
    /// 500.
    ServerError,
    /// 529, or OpenAI's "at capacity".
    Overloaded,
    /// The account has no credit left.
    NoCredit,
    /// A subscription's allowance is used up, and resets in two hours. Claude Code words it so
    /// only under a [subscription login](crate::Sandbox::with_subscription).
    UsageLimit,
    /// The same, and it resets in this many seconds.
    UsageLimitFor(u64),
    /// The prompt exceeds the context window.
    ContextTooLong,
    /// The connection drops in the middle of the text.
    Cut,
    /// The connection drops after the whole text, before the reply is declared complete.
    CutAfterBlock,
    /// The stream ends in good order, but in the middle of the text.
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
    /// The stream starts and then stays silent.
    Stall,
    /// 400 with this message, on which both hosts give up without a pause.
    Rejected(&'static str),
}

pub(super) const PARTIAL_REPLY: &str = "VERDICT: OK";

impl Fault {
    /// For how many seconds a usage limit lasts.
    pub(super) fn lasts(self) -> u64 {
        if let Self::UsageLimitFor(seconds) = self { seconds } else { 2 * 60 * 60 }
    }

    /// When it ends, in seconds since the epoch.
    pub(super) fn reset_time(self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() + self.lasts()
    }
}
