//! One request to a judge's program, and its response, for every kind of judge.

use std::io;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::{Failure, ReadFailure, TrialFiles, Usage};
use judgectl_evidence::Masked;
use judgectl_evidence::packet::Access;
use judgectl_evidence::picture::Picture;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Ending;
use tokio::time::{Instant, timeout_at};

use super::readable::Readable;
use super::{EvidenceFiles, Judge};
use crate::config::JudgeKind;

/// The maximum number of times that a judge may use its tools before it has to reply.
pub const MAX_STEPS: u32 = 30;
/// The system prompt of a judge. It replaces the program's own, which is about writing code.
const SYSTEM_PROMPT: &str = "You are a judge for judgectl. You change nothing. Read what you are \
                             given, and reply in the form that is asked for.";
const WITH_TOOLS: &str = " Check it with your tools where that matters.";
const WITHOUT_TOOLS: &str = " You have no tools this time.";

/// Everything besides the packet that is needed to ask a judge: the person's environment, the
/// goal's terms, the secret masker, and the files and tools that the judge may use.
#[derive(Clone, Copy)]
pub struct JudgeContext<'a> {
    pub environment: &'a Environment,
    pub terms: &'a Terms,
    pub masker: &'a Masker,
    /// The folder that the judge may read. Without one, the judge gets no tools.
    pub workspace: Option<&'a Path>,
    pub files: Option<&'a EvidenceFiles>,
    /// The description of the programs that a trial can use in the sandbox, as text for the judge's
    /// packet.
    pub sandbox: &'a str,
    /// The tool that runs the judge's trials, if it may have any run.
    pub trial_tool: Option<&'a dyn TrialTool>,
}

impl<'a> JudgeContext<'a> {
    /// Returns the inputs for asking a judge that gets no workspace, no evidence files and no trial
    /// tool.
    pub fn without_tools(
        environment: &'a Environment,
        terms: &'a Terms,
        masker: &'a Masker,
    ) -> Self {
        Self {
            environment,
            terms,
            masker,
            workspace: None,
            files: None,
            sandbox: "",
            trial_tool: None,
        }
    }

    /// Returns what the packet tells a judge of this `kind` about its tools, or `None` if it has none.
    pub fn access(&self, kind: JudgeKind, has_trial_tool: bool) -> Option<Access> {
        let workspace = self.workspace?;
        let masked = |path: &Path| self.masker.mask(&path.to_string_lossy());
        Some(Access {
            workspace: masked(workspace),
            diff_file: self.files.map(|files| masked(&files.diff)),
            calls_file: self.files.map(|files| masked(&files.calls)),
            steps: (kind != JudgeKind::Command).then_some(MAX_STEPS),
            has_trial_tool,
            sandbox: self.masker.mask(self.sandbox),
        })
    }

    pub(super) async fn readable(&self) -> io::Result<Option<Readable>> {
        let Some(workspace) = self.workspace else { return Ok(None) };
        Readable::of(
            workspace,
            self.files.and_then(EvidenceFiles::folder),
            self.masker,
            self.environment,
        )
        .await
        .map(Some)
    }
}

/// Runs the trials that a judge asks for while it is being questioned.
#[async_trait(?Send)]
pub trait TrialTool {
    /// Runs `script`, and returns its results, or the reason why it was not run.
    async fn run(&self, script: &str, on: TrialFiles) -> Result<Message, Masked>;
}

/// Text and pictures for a judge.
#[derive(Clone, Default)]
pub struct Message {
    pub text: Masked,
    pub pictures: Vec<Picture>,
}

/// A request that starts a judge's program.
pub(super) struct Request<'a> {
    pub judge: &'a Judge,
    pub context: JudgeContext<'a>,
    /// Renders the packet. Which tools the judge has is known only once its program has started.
    pub packet: &'a dyn Fn(Option<&Access>) -> Message,
}

impl Request<'_> {
    pub fn packet_with_tools(&self, has_trial_tool: bool) -> Message {
        (self.packet)(self.context.access(self.judge.kind, has_trial_tool).as_ref())
    }

    pub fn packet_without_tools(&self) -> Message {
        (self.packet)(None)
    }
}

/// A judge's program that has replied and is still running, with the packet in its model's context
/// window.
#[async_trait(?Send)]
pub(super) trait Conversation {
    async fn ask(
        self: Box<Self>,
        message: Message,
        judge: &Judge,
        context: JudgeContext<'_>,
    ) -> Response;

    /// Lets the program exit by itself, so that it can finish writing a refreshed login.
    async fn end(self: Box<Self>);
}

/// The reply or the failure of a judge's program, before it is masked and shortened.
pub(super) struct Response {
    pub reply: Result<String, (Failure, String)>,
    pub usage: Usage,
    /// What the judge had read and said when it ran out of steps or time. It is empty otherwise.
    pub unfinished: String,
    /// What the model said on its way to the reply or the failure.
    pub said: String,
    pub conversation: Option<Box<dyn Conversation>>,
}

impl Response {
    pub fn new(reply: Result<String, (Failure, String)>, usage: Usage) -> Self {
        Self { reply, usage, unfinished: String::new(), said: String::new(), conversation: None }
    }

    pub fn failure(failure: Failure, message: String) -> Self {
        Self::new(Err((failure, message)), Usage::default())
    }

    /// Builds the response for a judge's program that failed, from how it ended and what it
    /// `printed`.
    pub fn of_failed(ending: Ending, printed: &str) -> Self {
        let message = match printed.trim() {
            printed if printed.is_empty() || ending == Ending::Flooded => ending.to_string(),
            printed => format!("{ending}: {printed}"),
        };
        Self::failure(Failure::Transient, message)
    }

    /// Records in the response that the judge had to work without tools, if there were files to
    /// read.
    pub fn without_tools(mut self, context: &JudgeContext<'_>) -> Self {
        self.usage.read_nothing = context.workspace.map(|_| ReadFailure::Unconfined);
        self
    }
}

/// Returns the system prompt of a judge that has tools and this `advice` on them, or else no tools.
pub(super) fn system_prompt(advice: Option<String>) -> String {
    match advice {
        Some(advice) => [SYSTEM_PROMPT, WITH_TOOLS, &advice].concat(),
        None => [SYSTEM_PROMPT, WITHOUT_TOOLS].concat(),
    }
}

/// Returns `AllFailed` if a judge tried to read files and every attempt failed. `outcomes` says
/// which attempts worked.
pub(super) fn read_failure(outcomes: &[bool]) -> Option<ReadFailure> {
    (!outcomes.is_empty() && !outcomes.contains(&true)).then_some(ReadFailure::AllFailed)
}

/// The time by which a judge must reply. It moves on while the judge's trials run.
pub(super) struct Deadline(Instant);

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        // A limit that no clock can hold is as good as a year.
        Self(Instant::now() + limit.min(Duration::from_secs(365 * 24 * 60 * 60)))
    }

    /// Returns the result of `work`, or `None` if the deadline comes first.
    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        // Work that is always ready, such as endless output, would otherwise never time out.
        let is_due = Instant::now() >= self.0;
        if is_due { None } else { timeout_at(self.0, work).await.ok() }
    }

    pub fn is_within(&self, time: Duration) -> bool {
        self.0 <= Instant::now() + time
    }

    /// Returns the result of `work`, and postpones the deadline by the time that it took.
    pub async fn excluding<T>(&mut self, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let result = work.await;
        self.0 += began.elapsed();
        result
    }
}
