//! The common way to script the API: what each role does in each of its turns.

use std::collections::HashMap;

use crate::{Api, Fault, Request, Response, Role, say};

/// One scripted turn of a model: tool calls, one after another, and then a final text:
/// `bash("make").then("Built.")`.
///
/// Whatever converts into a [`Response`] is a turn too. One without a final text says "Done."
#[derive(Clone, Debug, Default)]
pub struct Turn(Vec<Response>);

impl Turn {
    pub fn then(mut self, next: impl Into<Response>) -> Self {
        self.0.push(next.into());
        self
    }
}

impl Response {
    /// A turn that makes this tool call and goes on with `next`.
    pub fn then(self, next: impl Into<Self>) -> Turn {
        Turn::from(self).then(next)
    }
}

impl<T: Into<Response>> From<T> for Turn {
    fn from(response: T) -> Self {
        Self(vec![response.into()])
    }
}

impl FromIterator<Response> for Turn {
    fn from_iter<I: IntoIterator<Item = Response>>(responses: I) -> Self {
        Self(responses.into_iter().collect())
    }
}

type Part = Box<dyn Fn(&Request) -> Turn + Send + Sync>;

/// The mock model API's script: the [turns](Request::turn) that each role, such as the agent or a
/// judge, plays. The last turn of a list repeats for ever.
///
/// An agent or subagent with no script says "Done."; a judge with none fails, and never says OK.
#[derive(Default)]
#[must_use]
pub struct Script {
    parts: HashMap<Role, Part>,
}

impl Script {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn agent(self, turns: impl IntoIterator<Item: Into<Turn>>) -> Self {
        self.turns(Role::Agent, turns)
    }

    pub fn claude_judge(self, turns: impl IntoIterator<Item: Into<Turn>>) -> Self {
        self.turns(Role::ClaudeJudge, turns)
    }

    pub fn codex_judge(self, turns: impl IntoIterator<Item: Into<Turn>>) -> Self {
        self.turns(Role::CodexJudge, turns)
    }

    /// Scripts the same turns for both the Claude judge and the Codex judge.
    pub fn judges(self, turns: impl IntoIterator<Item: Into<Turn>> + Clone) -> Self {
        self.claude_judge(turns.clone()).codex_judge(turns)
    }

    pub fn turns(self, role: Role, turns: impl IntoIterator<Item: Into<Turn>>) -> Self {
        let turns: Vec<Turn> = turns.into_iter().map(Into::into).collect();
        assert!(!turns.is_empty(), "the script for {role:?} has no turn");
        self.with(role, move |request| turns[request.turn.min(turns.len()) - 1].clone())
    }

    /// Scripts `role` with a function that computes its turn from the request, usually from
    /// [`Request::turn`]. The function is called again for every request within the turn.
    pub fn with<T: Into<Turn>>(
        mut self,
        role: Role,
        turn: impl Fn(&Request) -> T + Send + Sync + 'static,
    ) -> Self {
        self.parts.insert(role, Box::new(move |request| turn(request).into()));
        self
    }

    pub fn start(self) -> Api {
        Api::start(move |request| {
            let turn = match (self.parts.get(&request.role), request.role) {
                (Some(part), _) => part(request),
                (None, Role::Agent | Role::Subagent) => Turn::default(),
                (None, _) => Fault::Rejected("the test has no script for this judge").into(),
            };
            turn.0.into_iter().nth(request.step).unwrap_or_else(|| say("Done."))
        })
    }
}
