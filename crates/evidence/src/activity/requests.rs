//! Extracts the person's requests from a session in which they set no goal.

use serde::{Deserialize, Serialize};

use crate::Masked;

/// The length of the longest prompt that may need the agent's previous message as context. A longer
/// prompt is assumed to make sense by itself.
const MAX_SHORT_PROMPT_BYTES: usize = 120;
/// The number of bytes from the end of the agent's message that are kept with the person's reply.
const CONTEXT_BYTES: usize = 400;

/// One message that the person wrote to the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub text: Masked,
    /// The end of the agent's previous message. It is kept only if the person's `text` is so short
    /// that it may mean nothing alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Masked>,
}

impl Remark {
    pub fn new(text: Masked, agents_message: impl FnOnce() -> Masked) -> Self {
        let context = (text.len() <= MAX_SHORT_PROMPT_BYTES)
            .then(|| agents_message().last_lines(CONTEXT_BYTES).trimmed());
        Self { text, after: context.filter(|context| !context.is_empty()) }
    }

    /// Returns whether the message asks for something or answers the agent's question, as opposed
    /// to being a mere acknowledgement such as "ok, go on".
    pub(super) fn is_request(&self) -> bool {
        is_substantial(&self.text)
            || self.after.as_ref().is_some_and(|message| message.ends_with(['?', '？']))
    }
}

fn is_substantial(prompt: &str) -> bool {
    const ENGLISH: &str = "y yes yep yeah yup no nope ok okay sure please pls continue proceed resume \
        go on ahead keep going carry do it that this so let lets s try again retry thanks thank you \
        great good sounds looks lgtm fine perfect nice cool next and now";
    const JAPANESE: &str = "ありがとうございます ありがとう お願いします おねがいします お願い ください \
        よろしく 続けて つづけて 進めて 続行 続き して はい いいえ うん ええ 了解 どうぞ それで です を";
    if prompt.len() > MAX_SHORT_PROMPT_BYTES {
        return true;
    }
    let rest =
        JAPANESE.split(' ').fold(prompt.to_lowercase(), |rest, word| rest.replace(word, " "));
    let is_acknowledgement =
        |word: &str| word.len() <= 1 || ENGLISH.split(' ').any(|assent| assent == word);
    !rest.split(|c: char| !c.is_alphanumeric()).all(is_acknowledgement)
}
