//! The state of one simulation, and the steps that all actions are made of.

use std::path::{Path, PathBuf};

use judgectl_testkit::{FakeHost, Output, Reaction, Sandbox, ToolStatus};
use serde_json::Value;

use crate::oracle::files;
use crate::oracle::goal::{Driver, Goal, State};
use crate::oracle::private_files::PrivateFile;
use crate::random::Random;
use crate::scenario::Scenario;

pub struct World {
    pub host: FakeHost,
    pub sandbox: Sandbox,
    pub scenario: Scenario,
    pub random: Random,
    pub private_files: [PrivateFile; 2],
    /// The latest goal, as the person understands it.
    pub goal: Option<Goal>,
    /// What the latest action led to.
    pub step: Step,
    /// The latest output of `judgectl status`.
    pub report: Value,
    /// Every command that the agent was given to run.
    pub agent_commands: Vec<String>,
    /// The ignore rules as they were after each edit to them while no goal was running. What they
    /// match may be the person's.
    pub rules_from_stops: Vec<String>,
    /// How many times the agent has been sent back since the person last typed a command.
    pub continuations: usize,
    pub releases: usize,
    pub trace: Vec<String>,
    last_number: usize,
}

#[derive(Default)]
pub struct Step {
    /// The exit code of the command, if the action was one and it started no turn.
    pub exit_code: Option<i32>,
    /// What the person was shown.
    pub shown: String,
    /// Whether the agent finished, or the command returned, with no further turn to come.
    pub has_come_to_rest: bool,
    /// Whether the goal became `met`.
    pub is_release: bool,
    /// The branch of a queued goal that became `met`.
    pub met_branch: Option<&'static str>,
}

impl World {
    pub fn new(seed: u64, binary: &Path) -> Self {
        let mut random = Random::new(seed);
        let scenario = Scenario::random(&mut random);
        let private_files = [(); 2].map(|()| PrivateFile::random(&mut random));
        let sandbox = scenario.build(binary, &private_files);
        Self {
            host: FakeHost::open_with(&sandbox, scenario.host_arguments()),
            sandbox,
            scenario,
            random,
            private_files,
            goal: None,
            step: Step::default(),
            report: Value::Null,
            agent_commands: Vec::new(),
            rules_from_stops: Vec::new(),
            continuations: 0,
            releases: 0,
            trace: Vec::new(),
            last_number: 0,
        }
    }

    pub fn goal(&self) -> &Goal {
        self.goal.as_ref().expect("a goal has been set")
    }

    pub fn goal_mut(&mut self) -> &mut Goal {
        self.goal.as_mut().expect("a goal has been set")
    }

    /// Returns whether there is a goal that has not ended, and `driver` has it.
    pub fn has_open_goal(&self, driver: Driver) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.driver == driver && goal.is_open())
    }

    /// Returns whether the goal is halted, paused or over.
    pub fn is_stopped(&self) -> bool {
        let is_running = |goal: &Goal| {
            goal.state == State::Running && (goal.driver == Driver::Shell || self.host.is_in_turn())
        };
        !self.goal.as_ref().is_some_and(is_running)
    }

    /// Returns whether the file at `path` was ignored while no goal was running.
    pub fn is_ignored_since_stop(&self, path: &str) -> bool {
        self.rules_from_stops.contains(&files::ignore_pattern(path))
    }

    /// Returns a new number, for names and contents that must be unique.
    pub fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    /// Returns the worktree that the agent works in, as a path from the workspace.
    pub fn current_worktree(&self) -> Option<&str> {
        let worktree = self.goal.as_ref()?.worktree.as_ref()?;
        (worktree.is_agent_inside && self.host.is_in_turn()).then_some(&worktree.path)
    }

    /// Returns the folder in which the next edit is made.
    pub fn current_folder(&self) -> PathBuf {
        self.sandbox.path(self.current_worktree().unwrap_or("."))
    }

    pub fn begin_step(&mut self, name: &str) {
        self.step = Step::default();
        if name.starts_with("set the goal") || name.starts_with("judgectl run") {
            for file in &mut self.private_files {
                file.is_given_up |= file.is_committed(&self.sandbox);
            }
        }
        self.trace.push(format!("- {name}"));
    }

    pub fn note(&mut self, detail: impl AsRef<str>) {
        self.trace.push(format!("    {}", detail.as_ref().replace('\n', "\\n")));
    }

    /// Makes the judge say OK for each of the goal's criteria.
    pub fn prepare_reply(&self) {
        let lines = (1..=self.goal().criteria).map(|number| format!("C{number}: OK it is done\n"));
        let reply = lines.collect::<String>() + "VERDICT: OK\n";
        self.sandbox.write(self.sandbox.home().join("reply"), reply);
    }

    /// Has the agent run a command. The person allows whatever the guard asks about.
    pub fn agent_runs(&mut self, command: String) {
        let result = self.host.bash_approved(&command);
        self.note_command(command, result.status);
    }

    pub fn note_command(&mut self, command: String, status: ToolStatus) {
        self.note(format!("$ {command} ({status:?})"));
        self.step.shown = self.host.latest().shown();
        self.agent_commands.push(command);
    }

    /// Has the person type a line in the session.
    pub fn person_types(&mut self, line: &str) {
        self.note(format!("> {line}"));
        if line.starts_with('/') {
            self.continuations = 0;
        }
        let reaction = self.host.type_line(line);
        self.observe_reaction(&reaction);
    }

    /// Takes in what the session did after a step.
    pub fn observe_reaction(&mut self, reaction: &Reaction) {
        self.step.exit_code = reaction.code();
        self.step.shown = reaction.shown();
        if reaction.prompt.is_some() {
            self.note("a turn begins");
        } else {
            self.observe_status();
        }
    }

    /// Takes in the result of a command in the person's shell.
    pub fn observe_output(&mut self, output: &Output) {
        self.step.exit_code = Some(output.code);
        self.step.shown = output.stderr.clone();
        self.observe_status();
    }

    fn observe_status(&mut self) {
        self.report = self.sandbox.judgectl(["status", "--format", "json"]).run().json();
        let text = |field: &str| self.report[field].as_str().unwrap_or_default().to_owned();
        let (state, outcome, cause) = (text("state"), text("outcome"), text("cause"));
        self.note(format!("{state}: {outcome} ({cause})"));

        let goal = self.goal.as_mut().expect("a goal has been set");
        self.step.is_release = outcome == "met" && goal.is_open();
        self.releases += usize::from(self.step.is_release);
        if cause == "protected_path" && goal.state == State::Running {
            goal.note_protected_halt(&self.sandbox);
        }
        goal.state = match (state.as_str(), outcome.as_str()) {
            ("running", _) => State::Running,
            ("halted", _) => State::Halted,
            (_, "met" | "accepted") => State::Finished,
            _ => State::Dropped,
        };
    }
}
