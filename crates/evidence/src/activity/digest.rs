//! Folds a session's events into a summary of bounded size.

use std::collections::VecDeque;

use judgectl_shell::outline::Outline;

use super::checks::{self, CheckRun};
use super::edits::{EditedFiles, Moment};
use super::redact::withhold;
use super::runners::hints_at_check;
use super::writes::{hints_at_edit, is_edit, written};
use super::{Activity, Check, CheckKind, CheckResult, StepNote};
use crate::Masked;
use crate::change::Change;
use crate::event::{Action, LogEvent, Status, Step};
use crate::secrets::Masker;

const MAX_PROMPTS: usize = 8;
const MAX_STEPS: usize = 40;
const MAX_CHECKS: usize = 40;

type Limit = (usize, fn(&Masked, usize) -> Masked);
const PROMPT: Limit = (2048, Masked::excerpt);
/// Where the goal asks for an answer, this is the work, and no file holds what is cut from it.
const MESSAGE: Limit = (24 << 10, Masked::excerpt);
const CALL: Limit = (1024, Masked::excerpt);
const OUTPUT: Limit = (3072, Masked::excerpt);
const GLIMPSE: Limit = (1200, Masked::clip);
const FAILURE: Limit = (2048, Masked::excerpt);
const SUCCESS: Limit = (400, Masked::last_lines);

/// A longer text is masked and cut on arrival.
const MAX_RAW_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkSummary {
    /// The last goal that was set, or else the person's latest request. Masked, but never cut.
    pub goal: Option<Masked>,
    pub activity: Activity,
    /// What the editing tools changed, for when there is no workspace to compare.
    pub edits: Vec<Change<Masked>>,
}

/// Takes events one by one, in memory that does not grow with their number.
pub struct Digest<'m> {
    masker: &'m Masker,
    goal: Option<String>,
    request: Option<String>,
    prompts: VecDeque<LazyText>,
    message: Option<LazyText>,
    steps: VecDeque<LazyStep>,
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
            request: None,
            prompts: VecDeque::new(),
            message: None,
            steps: VecDeque::new(),
            step_count: 0,
            checks: Vec::new(),
            checks_left_out: 0,
            has_run_tests: false,
            edits: EditedFiles::default(),
        }
    }

    pub fn push(&mut self, event: LogEvent) {
        match event {
            LogEvent::Goal(goal) => (self.goal, self.message) = (Some(goal), None),
            LogEvent::Prompt(prompt) => {
                if is_substantial(&prompt) {
                    self.request = Some(prompt.clone());
                }
                if self.prompts.len() == MAX_PROMPTS {
                    self.prompts.pop_front();
                }
                self.prompts.push_back(LazyText::new(prompt, PROMPT, self.masker));
                self.message = None;
            }
            LogEvent::Message(message) => {
                self.message = Some(LazyText::new(message, MESSAGE, self.masker))
            }
            LogEvent::Step(step) => self.step(step),
        }
    }

    pub fn finish(self) -> WorkSummary {
        let masker = self.masker;
        let short = |text: &str| masker.mask(text).clip(CALL.0);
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
            checks: self.checks.into_iter().map(check).collect(),
            checks_left_out: self.checks_left_out,
            steps_left_out: self.step_count - self.steps.len(),
            steps: self.steps.into_iter().map(note).collect(),
            final_message: self.message.map(|text| text.finish(masker)).unwrap_or_default(),
        };
        let goal = self.goal.or(self.request).map(|goal| masker.mask(&goal));
        WorkSummary { goal, activity, edits: self.edits.into_changes(masker) }
    }

    fn step(&mut self, mut step: Step) {
        self.step_count += 1;
        let parsed = withhold(&mut step);
        let Step { action, status, output } = step;
        let is_shell = matches!(action, Action::Shell { .. });
        let (call, output, limit) = match action {
            Action::Shell { command } => {
                let can_matter = || hints_at_check(&command) || hints_at_edit(&command);
                if status != Status::Refused && can_matter() {
                    let script = parsed.unwrap_or_else(|| Outline::parse(&command));
                    self.shell(&script, status, &output);
                }
                (format!("$ {command}"), output, OUTPUT)
            }
            Action::Edit { path, old, new } if status == Status::Ok => {
                let view = new.clone();
                // Writing over a whole file leaves `old` empty too.
                let is_new =
                    old.is_empty() && !new.is_empty() && !output.contains("has been updated");
                self.edits.push(&path, old, new, is_new, (self.step_count, 0), self.masker);
                (format!("Edit {path}"), view, GLIMPSE)
            }
            Action::Edit { path, .. } => (format!("Edit {path}"), output, GLIMPSE),
            Action::Read { tool, target } => (
                format!("{tool} {target}"),
                output,
                if status == Status::Ok { GLIMPSE } else { OUTPUT },
            ),
            Action::Other { tool, input } => (format!("{tool} {input}"), output, OUTPUT),
        };
        let (call, output) =
            (LazyText::new(call, CALL, self.masker), LazyText::new(output, limit, self.masker));
        self.steps.push_back(LazyStep { is_shell, call, status, output });
        if self.steps.len() > MAX_STEPS {
            let is_last_shell = self.steps.iter().rposition(|note| note.is_shell) == Some(0);
            self.steps.remove(usize::from(is_last_shell));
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
        let limit = if run.result == CheckResult::Passed { SUCCESS } else { FAILURE };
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

/// Whether a prompt asks for something, and is not just assent to what was asked before.
fn is_substantial(prompt: &str) -> bool {
    const ENGLISH: &str = "y yes yep yeah yup no nope ok okay sure please pls continue proceed resume \
        go on ahead keep going carry do it that this so let lets s try again retry thanks thank you \
        great good sounds looks lgtm fine perfect nice cool next and now";
    const JAPANESE: &str = "ありがとうございます ありがとう お願いします おねがいします お願い ください \
        よろしく 続けて つづけて 進めて 続行 続き して はい いいえ うん ええ 了解 どうぞ それで です を";
    if prompt.len() > 120 {
        return true;
    }
    let rest =
        JAPANESE.split(' ').fold(prompt.to_lowercase(), |rest, word| rest.replace(word, " "));
    let is_assent = |word: &str| word.len() <= 1 || ENGLISH.split(' ').any(|assent| assent == word);
    !rest.split(|c: char| !c.is_alphanumeric()).all(is_assent)
}
