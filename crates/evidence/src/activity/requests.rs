//! What the person asked for in a session, where they set no goal.

use serde::{Deserialize, Serialize};

use crate::Masked;

/// A prompt of more bytes than this is taken to make sense by itself.
const SHORT: usize = 120;
/// How much of the end of the agent's message is kept with a reply to it.
const LEAD_BYTES: usize = 400;

/// One message of the person's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub text: Masked,
    /// What the agent had just said, if `text` may mean nothing without that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Masked>,
}

impl Remark {
    pub fn new(text: Masked, agents_message: impl FnOnce() -> Masked) -> Self {
        let lead = (text.len() <= SHORT).then(|| agents_message().last_lines(LEAD_BYTES).trimmed());
        Self { text, after: lead.filter(|lead| !lead.is_empty()) }
    }

    /// Whether it asks for something, and is not just a nod.
    pub(super) fn is_request(&self) -> bool {
        is_substantial(&self.text)
            || self.after.as_ref().is_some_and(|it| it.ends_with(['?', '？']))
    }
}

fn is_substantial(prompt: &str) -> bool {
    const ENGLISH: &str = "y yes yep yeah yup no nope ok okay sure please pls continue proceed resume \
        go on ahead keep going carry do it that this so let lets s try again retry thanks thank you \
        great good sounds looks lgtm fine perfect nice cool next and now";
    const JAPANESE: &str = "ありがとうございます ありがとう お願いします おねがいします お願い ください \
        よろしく 続けて つづけて 進めて 続行 続き して はい いいえ うん ええ 了解 どうぞ それで です を";
    if prompt.len() > SHORT {
        return true;
    }
    let rest =
        JAPANESE.split(' ').fold(prompt.to_lowercase(), |rest, word| rest.replace(word, " "));
    let is_assent = |word: &str| word.len() <= 1 || ENGLISH.split(' ').any(|assent| assent == word);
    !rest.split(|c: char| !c.is_alphanumeric()).all(is_assent)
}
