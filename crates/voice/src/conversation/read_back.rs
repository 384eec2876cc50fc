//! Tracks a spoken answer to a judge's question. The answer is sent only after it has been read
//! back to the person in full, and the person has replied.

use judgectl_evidence::Masked;

pub struct ReadBack {
    pub answer: Masked,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The person's answer to a judge's question will be read back to them in the next response
    /// that this program requests from the voice model.
    Due,
    /// The voice model has been asked for the response that reads the person's answer back to them.
    Asked,
    /// The speech that reads the person's answer back to them has started to play.
    Playing,
    /// The speech that reads the person's answer back to them has played to its end.
    Read,
    /// The person has spoken after hearing their whole answer read back to them.
    Replied,
    /// The person's answer to a judge's question must be read back to them again before it can be
    /// confirmed.
    Lapsed,
}

impl ReadBack {
    pub fn new(answer: Masked) -> Self {
        Self { answer, stage: Stage::Due }
    }

    pub fn may_be_sent(&self) -> bool {
        self.stage == Stage::Replied
    }

    pub fn is_under_way(&self) -> bool {
        self.stage != Stage::Lapsed
    }

    pub fn response_asked(&mut self) {
        self.advance(Stage::Due, Stage::Asked);
    }

    pub fn sound_arrived(&mut self) {
        self.advance(Stage::Asked, Stage::Playing);
    }

    /// Records that the voice model's response has ended and that all of its sound has played.
    pub fn fell_silent(&mut self) {
        self.advance(Stage::Playing, Stage::Read);
        self.advance(Stage::Asked, Stage::Lapsed);
    }

    pub fn person_spoke(&mut self) {
        let was_read = matches!(self.stage, Stage::Read | Stage::Replied);
        self.stage = if was_read { Stage::Replied } else { Stage::Lapsed };
    }

    /// Records that the model replied to the person without confirming the answer, so that a later
    /// "yes" is not taken as a confirmation.
    pub fn left_unconfirmed(&mut self) {
        self.advance(Stage::Replied, Stage::Lapsed);
    }

    pub fn lapse(&mut self) {
        self.stage = Stage::Lapsed;
    }

    fn advance(&mut self, from: Stage, to: Stage) {
        if self.stage == from {
            self.stage = to;
        }
    }
}
