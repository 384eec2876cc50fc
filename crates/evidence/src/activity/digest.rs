//! Reduces a session's events to a summary of bounded size.

use std::collections::VecDeque;
use std::path::Path;

use judgectl_shell::outline::Outline;

use super::checks::{self, CheckRun};
use super::edits::{EditedFiles, Moment};
use super::redact::withhold;
use super::runners::hints_at_check;
use super::writes::{hints_at_edit, is_edit, written};
use super::{Activity, Check, CheckKind, CheckResult, Remark, ToolCallSummary};
use crate::Masked;
use crate::change::Change;
use crate::event::{Action, LogEvent, Status, Step};
use crate::secrets::Masker;

const MAX_CHECKS: usize = 40;
const MAX_COMMAND_BYTES: usize = 4096;
/// The size budget for kept prompts, and separately for kept tool calls. Older ones are dropped
/// once it is exceeded. It is more than a packet can hold.
const KEPT_BYTES: usize = 192 << 10;
/// The number of prompts, and of tool calls, that are kept no matter how long they are.
const MIN_KEPT_ITEMS: usize = 40;
/// The bytes that each prompt or tool call counts against the session summary's size budget, in
/// addition to the length of its text.
const LABEL_BYTES: usize = 64;

/// A size limit in bytes, and the function that truncates a text to it.
type Limit = (usize, fn(&Masked, usize) -> Masked);
const TEXT_LIMIT: Limit = (48 << 10, Masked::excerpt);
const PASSED_OUTPUT_LIMIT: Limit = (400, Masked::last_lines);

/// The length of the longest text that is kept unmasked in memory. A longer one is masked and
/// truncated as soon as it arrives.
const MAX_RAW_BYTES: usize = 64 * 1024;

/// The masked summary of a session: its goal, the person's requests and the agent's work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkSummary {
    /// The last goal that was set in the session. It is masked, but never truncated.
    pub goal: Option<Masked>,
    /// The person's first and most recent requests since the last goal was set. If there are none,
    /// this list holds the goal itself.
    pub requests: Vec<Remark>,
    pub activity: Activity,
    /// The changes made by the agent's editing tools. They replace the diff when there is no
    /// workspace to compare.
    pub edits: Vec<Change<Masked>>,
}

impl WorkSummary {
    /// Makes the paths of edited files relative to `folder`, to match the paths in its snapshots.
    pub fn make_edit_paths_relative(&mut self, folder: &Path) {
        for edit in &mut self.edits {
            if let Ok(inside) = Path::new(&edit.path).strip_prefix(folder) {
                edit.path = inside.display().to_string();
            }
        }
    }
}

/// Builds a [`WorkSummary`] from log events, one at a time, in bounded memory.
pub struct Digest<'m> {
    masker: &'m Masker,
    goal: Option<String>,
    requests: Vec<(String, Option<LazyText>)>,
    prompts: VecDeque<LazyText>,
    prompt_bytes: usize,
    prompts_left_out: usize,
    message: Option<LazyText>,
    steps: VecDeque<LazyStep>,
    step_bytes: usize,
    step_count: usize,
    checks: Vec<KeptRun>,
    checks_left_out: usize,
    has_run_tests: bool,
    edits: EditedFiles,
}

/// A text whose masking and truncation are deferred until the summary is finished. Nearly all texts
/// are dropped in favour of later ones, so most of that work is never needed.
enum LazyText {
    Raw(String, Limit),
    Cut(Masked),
}

impl LazyText {
    fn new(text: String, limit: Limit, masker: &Masker) -> Self {
        let is_long = text.len() > MAX_RAW_BYTES;
        let raw = Self::Raw(text, limit);
        if is_long { Self::Cut(raw.finish(masker)) } else { raw }
    }

    fn cost(&self) -> usize {
        LABEL_BYTES
            + match self {
                Self::Raw(text, _) => text.len(),
                Self::Cut(text) => text.len(),
            }
    }

    fn finish(self, masker: &Masker) -> Masked {
        match self {
            Self::Raw(text, (max_bytes, cut)) => cut(&masker.mask(&text), max_bytes),
            Self::Cut(text) => text,
        }
    }
}

struct LazyStep {
    is_shell: bool,
    call: LazyText,
    status: Status,
    output: LazyText,
}

struct KeptRun {
    run: CheckRun,
    at: Moment,
    output: LazyText,
}

impl<'m> Digest<'m> {
    pub fn new(masker: &'m Masker) -> Self {
        Self {
            masker,
            goal: None,
            requests: Vec::new(),
            prompts: VecDeque::new(),
            prompt_bytes: 0,
            prompts_left_out: 0,
            message: None,
            steps: VecDeque::new(),
            step_bytes: 0,
            step_count: 0,
            checks: Vec::new(),
            checks_left_out: 0,
            has_run_tests: false,
            edits: EditedFiles::default(),
        }
    }

    pub fn push(&mut self, event: LogEvent) {
        match event {
            LogEvent::Goal(goal) => {
                self.goal = Some(goal);
                self.message = None;
                self.requests.clear();
            }
            LogEvent::Prompt(prompt) => {
                if self.requests.len() == MIN_KEPT_ITEMS {
                    self.requests.remove(1);
                }
                self.requests.push((prompt.clone(), self.message.take()));
                self.add_prompt(prompt);
            }
            LogEvent::Message(message) => {
                self.message = Some(LazyText::new(message, TEXT_LIMIT, self.masker))
            }
            LogEvent::Step(step) => self.add_step(step),
        }
    }

    pub fn finish(self) -> WorkSummary {
        let masker = self.masker;
        let short = |text: &str| masker.mask(text).excerpt(MAX_COMMAND_BYTES);
        let check = |KeptRun { run, at, output }| Check {
            command: short(&run.command),
            kind: run.runner.kind,
            narrowed_by: run.runner.narrowed_by.as_deref().map(short),
            result: run.result,
            edited_after: self.edits.after(at, masker),
            output: output.finish(masker),
        };
        let note = |note: LazyStep| ToolCallSummary {
            call: note.call.finish(masker),
            status: note.status,
            output: note.output.finish(masker),
        };
        let activity = Activity {
            prompts: self.prompts.into_iter().map(|prompt| prompt.finish(masker)).collect(),
            prompts_left_out: self.prompts_left_out,
            checks: self.checks.into_iter().map(check).collect(),
            checks_left_out: self.checks_left_out,
            steps_left_out: self.step_count - self.steps.len(),
            steps: self.steps.into_iter().map(note).collect(),
            final_message: self.message.map(|text| text.finish(masker)).unwrap_or_default(),
        };
        let goal = self.goal.map(|goal| masker.mask(&goal));
        let remarks = self.requests.into_iter().map(|(text, message)| {
            let message = || message.map(|text| text.finish(masker)).unwrap_or_default();
            Remark::new(masker.mask(&text), message)
        });
        let mut requests: Vec<_> = remarks.filter(Remark::is_request).collect();
        if requests.is_empty() {
            requests.extend(goal.clone().map(|text| Remark { text, after: None }));
        }
        WorkSummary { goal, requests, activity, edits: self.edits.into_changes(masker) }
    }

    /// Records a prompt, and drops older ones that exceed the size budget. The session's first
    /// prompt is always kept, since it usually says what all the work is for.
    fn add_prompt(&mut self, prompt: String) {
        let prompt = LazyText::new(prompt, TEXT_LIMIT, self.masker);
        self.prompt_bytes += prompt.cost();
        self.prompts.push_back(prompt);
        while self.prompt_bytes > KEPT_BYTES && self.prompts.len() > MIN_KEPT_ITEMS {
            self.prompt_bytes -= self.prompts.remove(1).map_or(0, |old| old.cost());
            self.prompts_left_out += 1;
        }
    }

    fn add_step(&mut self, mut step: Step) {
        self.step_count += 1;
        let parsed = withhold(&mut step, self.masker);
        let Step { action, status, output } = step;
        let is_shell = matches!(action, Action::Shell { .. });
        let (call, output) = match action {
            Action::Shell { command } => {
                let can_matter = || hints_at_check(&command) || hints_at_edit(&command);
                if status != Status::Refused && can_matter() {
                    let script = parsed.unwrap_or_else(|| Outline::parse(&command));
                    self.add_shell_call(&script, status, &output);
                }
                (format!("$ {command}"), output)
            }
            Action::Edit { path, old, new } if status == Status::Ok => {
                let view = new.clone();
                // Writing over a whole file leaves `old` empty too.
                let is_new =
                    old.is_empty() && !new.is_empty() && !output.contains("has been updated");
                self.edits.push(&path, old, new, is_new, (self.step_count, 0), self.masker);
                (format!("Edit {path}"), view)
            }
            Action::Edit { path, .. } => (format!("Edit {path}"), output),
            Action::Read { tool, target } => (format!("{tool} {target}"), output),
            Action::Other { tool, input } => (format!("{tool} {input}"), output),
        };
        let [call, output] =
            [call, output].map(|text| LazyText::new(text, TEXT_LIMIT, self.masker));
        self.step_bytes += call.cost() + output.cost();
        self.steps.push_back(LazyStep { is_shell, call, status, output });
        while self.step_bytes > KEPT_BYTES && self.steps.len() > MIN_KEPT_ITEMS {
            let is_last_shell =
                self.steps[0].is_shell && !self.steps.range(1..).any(|step| step.is_shell);
            let old = self.steps.remove(usize::from(is_last_shell));
            self.step_bytes -= old.map_or(0, |old| old.call.cost() + old.output.cost());
        }
    }

    fn add_shell_call(&mut self, script: &Outline, status: Status, output: &str) {
        for (position, command) in script.commands.iter().enumerate() {
            for path in written(command).filter(|path| is_edit(path)) {
                self.edits.touch(path, (self.step_count, position));
            }
        }
        for mut run in checks::find_runs(script, status, output) {
            if run.is_cached && !self.has_run_tests {
                run.runner.narrowed_by.get_or_insert_with(|| checks::CACHED.to_owned());
            }
            self.has_run_tests |= run.runner.kind == CheckKind::Test && !run.is_cached;
            self.add_check(run, output);
        }
    }

    fn add_check(&mut self, run: CheckRun, output: &str) {
        let limit =
            if run.result == CheckResult::Passed { PASSED_OUTPUT_LIMIT } else { TEXT_LIMIT };
        self.checks.retain(|kept| !kept.run.identity.is_same_check(&run.identity));
        if self.checks.len() == MAX_CHECKS {
            // Drop the oldest of the least informative runs. A failed run is worth more than any
            // other, and a run of a whole suite more than a narrowed one.
            let worth = |KeptRun { run, .. }: &KeptRun| {
                (run.result == CheckResult::Failed, run.runner.narrowed_by.is_none())
            };
            let least = (0..MAX_CHECKS).min_by_key(|&index| worth(&self.checks[index]));
            self.checks.remove(least.unwrap_or_default());
            self.checks_left_out += 1;
        }
        let output = LazyText::new(output.to_owned(), limit, self.masker);
        self.checks.push(KeptRun { at: (self.step_count, run.position), run, output });
    }
}
