//! A spoken answer to a judge's question, which is sent only once the person has heard it read
//! back to its end, and has spoken after that.

use judgectl_evidence::Masked;

pub struct ReadBack {
    pub answer: Masked,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The next response that we ask for reads it.
    Due,
    Asked,
    /// Some of the reading has reached the speaker.
    Sounding,
    Read,
    Replied,
    /// It must be read again before it can be confirmed.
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

    pub fn sound_came(&mut self) {
        self.advance(Stage::Asked, Stage::Sounding);
    }

    /// The response is over, and all its sound has played.
    pub fn fell_silent(&mut self) {
        self.advance(Stage::Sounding, Stage::Read);
        self.advance(Stage::Asked, Stage::Lapsed);
    }

    pub fn person_spoke(&mut self) {
        let was_read = matches!(self.stage, Stage::Read | Stage::Replied);
        self.stage = if was_read { Stage::Replied } else { Stage::Lapsed };
    }

    /// The model has answered the person without confirming, so a later yes is to something else.
    pub fn passed_over(&mut self) {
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
