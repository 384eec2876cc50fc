//! Carries out the voice model's tool calls. Only the model reads their outputs.

use judgectl_evidence::{Masked, masked};

use super::floor::Cause;
use super::read_back::ReadBack;
use super::tools::Tool;
use super::{Conversation, Partner, Report, Speaker, TRANSCRIPT_WAIT, WaitingRequest};
use crate::realtime::{Call, ClientEvent};

impl Conversation {
    pub(super) fn answer_call(&mut self, call: Call, cause: Cause, is_complete: bool) {
        let output = match cause {
            // Otherwise words in an answer or a file could give Claude orders in the person's name.
            Cause::Us => "Not done: only the person's own speech can call a tool.".into(),
            Cause::Person if !is_complete => {
                "Not done, since your reply was cut short. Call again if they still want it.".into()
            }
            Cause::Person => {
                self.last_activity = self.now;
                self.owes_response = true;
                self.carry_out(Tool::of(&call))
            }
        };
        self.send(ClientEvent::ToolOutput { call_id: call.call_id, output });
    }

    fn carry_out(&mut self, tool: Option<Tool>) -> Masked {
        match tool {
            Some(Tool::AskClaude { request }) if !request.trim().is_empty() => {
                let request = self.words(&request);
                if self.session.is_asking {
                    self.read_back(request)
                } else {
                    self.request(request, false)
                }
            }
            Some(Tool::ConfirmAnswer {}) => match self.read_back.take() {
                Some(read_back) if read_back.may_be_sent() => self.request(read_back.answer, true),
                Some(read_back) => self.read_back(read_back.answer),
                None => "Not done: no answer waits to be confirmed.".into(),
            },
            Some(Tool::ProposeGoal { goal, criteria })
                if self.partner == Partner::Session && !goal.trim().is_empty() =>
            {
                let goal = self.words(&goal).on_one_line();
                let criteria = criteria.iter().map(|criterion| self.words(criterion).on_one_line());
                let criteria = criteria.filter(|criterion| !criterion.is_empty()).collect();
                self.report(Report::Proposal { goal, criteria });
                "It goes to the prompt box. Nothing is set until the person presses Enter.".into()
            }
            Some(Tool::GetStatus {}) => self.status(),
            _ => "Not done: the tool is unknown, or an argument is missing. Say so.".into(),
        }
    }

    fn request(&mut self, text: Masked, is_answer: bool) -> Masked {
        self.transcript.add(Speaker::Session, &masked!("Claude was asked: {}", text));
        self.requests.push(WaitingRequest { text, is_answer, until: self.now + TRANSCRIPT_WAIT });
        Masked::from(if self.session.is_working {
            "Queued: Claude is busy, and takes it next. Say so in a few words."
        } else {
            "Handed over. Say so in a few words. The result comes later."
        })
    }

    fn read_back(&mut self, answer: Masked) -> Masked {
        self.report(Report::Notice(self.masker.mask(&self.language.voice_reading_back(&answer))));
        let output = masked!(
            "Not sent yet, since it answers a judge's question. Read it back word for word, and \
             ask whether it is right:\n{}",
            answer
        );
        self.read_back = Some(ReadBack::new(answer));
        output
    }

    fn status(&self) -> Masked {
        let session = &self.session;
        let work = match self.partner {
            Partner::Session if session.is_working => "Claude or the judges are at work.",
            Partner::Shell if session.unanswered > 0 => "A request has had no answer yet.",
            _ => "Nothing is at work.",
        };
        let goal = session.goal.clone().unwrap_or("No goal is set.".into());
        let news = if session.last_news.is_empty() { &"none".into() } else { &session.last_news };
        masked!("{}\n{}\nThe latest news: {}", work, goal, news)
    }
}
