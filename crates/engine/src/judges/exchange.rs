//! All the requests to one judge in one round. They stay in one conversation where the judge's
//! program allows that.

use std::time::Instant;

use judgectl_core::judge::reply::{self, Expected};
use judgectl_core::judge::{Failure, JudgeError, Try};
use judgectl_evidence::masked;
use judgectl_evidence::packet::Access;
use judgectl_evidence::quote::quote;
use judgectl_messages::{Explain, describe};

use super::error::PanelError;
use super::request::{Conversation, Request, Response};
use super::{Judge, JudgeContext, Message};

const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_ERROR_BYTES: usize = 1000;
/// The most bytes of a judge's own messages and tool results that are sent back to it, when it has
/// run out of steps or time and is asked for its verdict.
const MAX_RECALLED_BYTES: usize = 48 << 10;

pub struct Exchange<'a> {
    judge: &'a Judge,
    conversation: Option<Box<dyn Conversation>>,
}

impl<'a> Exchange<'a> {
    pub fn with(judge: &'a Judge) -> Self {
        Self { judge, conversation: None }
    }

    /// Asks the judge, and returns its masked reply or its failure, with the cost and duration.
    ///
    /// A judge that still has the packet from its last request gets only the `follow_up`.
    pub async fn ask(
        &mut self,
        packet: &dyn Fn(Option<&Access>) -> Message,
        follow_up: Message,
        context: JudgeContext<'_>,
    ) -> Try {
        let began = Instant::now();
        let judge = self.judge;
        let mut response = match self.conversation.take() {
            Some(conversation) => conversation.ask(follow_up, judge, context).await,
            None => start(&Request { judge, context, packet }).await,
        };
        if !response.unfinished.is_empty() {
            response = demand_verdict(response, &Request { judge, context, packet }).await;
        }
        self.conversation = response.conversation;
        let priced = judge.prices.map(|prices| prices.of(&response.usage));
        response.usage.usd = response.usage.usd.or(priced);

        let JudgeContext { masker, terms, .. } = context;
        let reply = match response.reply {
            // Cutting a reply could take out its one NG.
            Ok(reply) if reply.len() > MAX_REPLY_BYTES => {
                let error = PanelError::ReplyTooLong { max_kib: MAX_REPLY_BYTES >> 10 };
                Err((Failure::Transient, describe(&error.into(), terms.language)))
            }
            reply => reply,
        };
        // After a failure, the next request starts afresh.
        if reply.is_err() {
            self.end().await;
        }
        let requests = reply
            .iter()
            .flat_map(|reply| reply::trial_requests(reply, Expected::of(terms), masker));
        let error = |(failure, message): (Failure, String)| {
            let mut message = masker.mask(&message).trimmed().excerpt(MAX_ERROR_BYTES);
            // An NG outlasts the failure, so that no standby takes the judge's place.
            if reply::objection_in(&message).is_none()
                && let Some(objection) = reply::objection_in(&masker.mask(&response.said))
            {
                // The line's own NG may lie beyond the cut.
                message =
                    masked!("{}\n[NG] {}", message, masker.mask(objection).clip(MAX_ERROR_BYTES));
            }
            JudgeError { failure, message }
        };
        Try {
            requests: requests.collect(),
            reply: reply.map(|reply| masker.mask(&reply)).map_err(error),
            usage: response.usage,
            duration: began.elapsed(),
        }
    }

    pub async fn end(&mut self) {
        if let Some(conversation) = self.conversation.take() {
            conversation.end().await;
        }
    }
}

async fn start(request: &Request<'_>) -> Response {
    let judge = request.judge;
    let response = judge.behaviour().ask(request).await;
    let response = response
        .explain(|| PanelError::CannotStart { program: judge.program.display().to_string() });
    response.unwrap_or_else(|error| {
        Response::failure(Failure::Transient, describe(&error, request.context.terms.language))
    })
}

/// Asks a judge that has run out of steps or time for its verdict on what it has seen. It gets no
/// tools, so it has to reply.
async fn demand_verdict(first: Response, request: &Request<'_>) -> Response {
    let JudgeContext { environment, terms, masker, .. } = request.context;
    let seen = quote(&masker.mask(&first.unfinished), MAX_RECALLED_BYTES);
    let packet = |_: Option<&Access>| {
        let Message { text, pictures } = request.packet_without_tools();
        let text = masked!(
            "{}\n# Your steps or your time are used up\nThis is what you said and what your tools \
             returned:\n{}\nGive your verdict now, in the form above.\n",
            text,
            seen
        );
        Message { text, pictures }
    };
    let context = JudgeContext::without_tools(environment, terms, masker);
    let mut last = start(&Request { judge: request.judge, context, packet: &packet }).await;
    last.usage += &first.usage;
    last.said = [first.said, last.said].join("\n");
    // This was the judge's second try.
    if let Err((failure @ Failure::Transient, _)) = &mut last.reply {
        *failure = Failure::Permanent;
    }
    last
}
