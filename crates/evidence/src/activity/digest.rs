//! Folds a session's events into a summary of bounded size.

use std::collections::VecDeque;
use std::path::Path;

use judgectl_shell::outline::Outline;

use super::checks::{self, CheckRun};
use super::edits::{EditedFiles, Moment};
use super::redact::withhold;
use super::runners::hints_at_check;
use super::writes::{hints_at_edit, is_edit, written};
use super::{Activity, Check, CheckKind, CheckResult, Remark, StepNote};
use crate::Masked;
use crate::change::Change;
use crate::event::{Action, LogEvent, Status, Step};
use crate::secrets::Masker;

const MAX_CHECKS: usize = 40;
const MAX_COMMAND_BYTES: usize = 4096;
/// Older prompts, and older steps, go once the later ones fill this much: more than a packet holds.
const KEPT_BYTES: usize = 192 << 10;
/// However long they are, so many stay.
const LEAST_KEPT: usize = 40;
/// What a prompt or a step costs besides its text.
const LABEL_BYTES: usize = 64;

type Limit = (usize, fn(&Masked, usize) -> Masked);
const TEXT: Limit = (48 << 10, Masked::excerpt);
const SUCCESS: Limit = (400, Masked::last_lines);

/// A longer text is masked and cut on arrival.
const MAX_RAW_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkSummary {
    /// The last goal that was set. Masked, but never cut.
    pub goal: Option<Masked>,
    /// What the person asked for since that goal, or else the goal itself: the first and the latest.
    pub requests: Vec<Remark>,
    pub activity: Activity,
    /// What the editing tools changed, for when there is no workspace to compare.
    pub edits: Vec<Change<Masked>>,
}

impl WorkSummary {
    /// Names the edited files as a snapshot of `folder` does.
    pub fn relate_edits_to(&mut self, folder: &Path) {
        for edit in &mut self.edits {
            if let Ok(inside) = Path::new(&edit.path).strip_prefix(folder) {
                edit.path = inside.display().to_string();
            }
        }
    }
}

/// Takes events one by one, in memory that does not grow with their number.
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

/// Nearly all text is pushed out by later text, so masking and cutting wait until the end.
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
                (self.goal, self.message) = (Some(goal), None);
                self.requests.clear();
            }
            LogEvent::Prompt(prompt) => {
                if self.requests.len() == LEAST_KEPT {
                    self.requests.remove(1);
                }
                self.requests.push((prompt.clone(), self.message.take()));
                self.prompt(prompt);
            }
            LogEvent::Message(message) => {
                self.message = Some(LazyText::new(message, TEXT, self.masker))
            }
            LogEvent::Step(step) => self.step(step),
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
        let note = |note: LazyStep| StepNote {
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
            let message = || message.map(|it| it.finish(masker)).unwrap_or_default();
            Remark::new(masker.mask(&text), message)
        });
        let mut requests: Vec<_> = remarks.filter(Remark::is_request).collect();
        if requests.is_empty() {
            requests.extend(goal.clone().map(|text| Remark { text, after: None }));
        }
        WorkSummary { goal, requests, activity, edits: self.edits.into_changes(masker) }
    }

    /// The first one stays, since it usually says what all the work is for.
    fn prompt(&mut self, prompt: String) {
        let prompt = LazyText::new(prompt, TEXT, self.masker);
        self.prompt_bytes += prompt.cost();
        self.prompts.push_back(prompt);
        while self.prompt_bytes > KEPT_BYTES && self.prompts.len() > LEAST_KEPT {
            self.prompt_bytes -= self.prompts.remove(1).map_or(0, |old| old.cost());
            self.prompts_left_out += 1;
        }
    }

    fn step(&mut self, mut step: Step) {
        self.step_count += 1;
        let parsed = withhold(&mut step);
        let Step { action, status, output } = step;
        let is_shell = matches!(action, Action::Shell { .. });
        let (call, output) = match action {
            Action::Shell { command } => {
                let can_matter = || hints_at_check(&command) || hints_at_edit(&command);
                if status != Status::Refused && can_matter() {
                    let script = parsed.unwrap_or_else(|| Outline::parse(&command));
                    self.shell(&script, status, &output);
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
        let [call, output] = [call, output].map(|text| LazyText::new(text, TEXT, self.masker));
        self.step_bytes += call.cost() + output.cost();
        self.steps.push_back(LazyStep { is_shell, call, status, output });
        while self.step_bytes > KEPT_BYTES && self.steps.len() > LEAST_KEPT {
            let is_last_shell =
                self.steps[0].is_shell && !self.steps.range(1..).any(|it| it.is_shell);
            let old = self.steps.remove(usize::from(is_last_shell));
            self.step_bytes -= old.map_or(0, |old| old.call.cost() + old.output.cost());
        }
    }

    fn shell(&mut self, script: &Outline, status: Status, output: &str) {
        for (position, command) in script.commands.iter().enumerate() {
            for path in written(command).filter(|path| is_edit(path)) {
                self.edits.touch(path, (self.step_count, position));
            }
        }
        for mut run in checks::runs(script, status, output) {
            if run.is_cached && !self.has_run_tests {
                run.runner.narrowed_by.get_or_insert_with(|| checks::CACHED.to_owned());
            }
            self.has_run_tests |= run.runner.kind == CheckKind::Test && !run.is_cached;
            self.check(run, output);
        }
    }

    fn check(&mut self, run: CheckRun, output: &str) {
        let limit = if run.result == CheckResult::Passed { SUCCESS } else { TEXT };
        self.checks.retain(|kept| !kept.run.identity.is(&run.identity));
        if self.checks.len() == MAX_CHECKS {
            // The oldest of those that tell least. Among failures it is the narrowest that goes.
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
