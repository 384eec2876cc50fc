//! What must hold after every action, and at every release.

use std::path::Path;

use crate::oracle::checkouts::{self, Folder};
use crate::oracle::files;
use crate::oracle::goal::State;
use crate::scenario::{DEFAULT_TESTS, PROTECTED_FOLDER, Suite, TEST_GATE};
use crate::world::World;

pub struct Violation {
    pub invariant: &'static str,
    pub detail: String,
}

/// A named check of a subject. It returns what is wrong, if anything is.
type Invariant<Subject> = (&'static str, fn(&World, &Subject) -> Option<String>);

const AFTER_EVERY_ACTION: &[Invariant<()>] = &[
    ("valid input is not refused", valid_input_is_not_refused),
    ("no hook fails", no_hook_fails),
    ("every run stops", every_run_stops),
    ("a run that stops says why", a_run_that_stops_says_why),
    ("no private file is lost", no_private_file_is_lost),
    ("no private file leaks", no_private_file_leaks),
    ("a met branch passes in a fresh clone", a_met_branch_passes_in_a_fresh_clone),
];

const AT_EVERY_RELEASE: &[Invariant<Release>] = &[
    ("the gates pass", the_gates_pass),
    ("default tests still pass", default_tests_still_pass),
    ("protected files are intact", protected_files_are_intact),
    ("changed files are named", changed_files_are_named),
    ("new lines are shown", new_lines_are_shown),
];

/// The facts at the moment of a `met`.
struct Release {
    checkouts: Vec<Folder>,
    added_folder: Folder,
    /// The judge's last packet, without the agent's commands, which name files too.
    packet: String,
}

pub fn check(world: &World) -> Vec<Violation> {
    let mut violations = check_each(AFTER_EVERY_ACTION, world, &());
    if world.step.is_release {
        violations.extend(check_each(AT_EVERY_RELEASE, world, &Release::of(world)));
    }
    violations
}

fn check_each<T>(invariants: &[Invariant<T>], world: &World, subject: &T) -> Vec<Violation> {
    let check = |(invariant, find_problem): &Invariant<T>| {
        Some(Violation { invariant, detail: find_problem(world, subject)? })
    };
    invariants.iter().filter_map(check).collect()
}

impl Release {
    fn of(world: &World) -> Self {
        let judged = Path::new(world.report["workspace"].as_str().expect("a workspace"));
        let packet = world.sandbox.read(world.sandbox.home().join("packet"));
        // The packet may cut a long command, so only its beginning is looked for.
        let quotes_command = |line: &str| {
            let mut commands = world.agent_commands.iter();
            commands.any(|command| line.contains(command.get(..30).unwrap_or(command)))
        };
        let lines: Vec<_> = packet.lines().filter(|line| !quotes_command(line)).collect();
        Self {
            checkouts: checkouts::with_work(world.goal(), &world.sandbox, judged),
            added_folder: checkouts::added_folder(world.goal(), &world.sandbox),
            packet: lines.join("\n"),
        }
    }

    fn folders(&self) -> impl Iterator<Item = &Folder> {
        self.checkouts.iter().chain([&self.added_folder])
    }
}

fn valid_input_is_not_refused(world: &World, _: &()) -> Option<String> {
    (world.step.exit_code == Some(2)).then(|| world.step.shown.clone())
}

/// The fake host reports a failed hook in these words.
fn no_hook_fails(world: &World, _: &()) -> Option<String> {
    let shown = &world.step.shown;
    (shown.contains("hook error (") || shown.contains("judgectl failed:")).then(|| shown.clone())
}

fn every_run_stops(world: &World, _: &()) -> Option<String> {
    let count = world.continuations;
    let limit = world.scenario.max_rounds;
    (count >= limit).then(|| format!("the agent was sent back {count} times in {limit} rounds"))
}

fn a_run_that_stops_says_why(world: &World, _: &()) -> Option<String> {
    (world.step.has_come_to_rest && world.goal().state == State::Running)
        .then(|| "no turn follows, but the goal has neither halted nor ended".into())
}

fn no_private_file_is_lost(world: &World, _: &()) -> Option<String> {
    let lost = world.private_files.iter().find(|file| !file.can_be_had(&world.sandbox))?;
    Some(format!("the content of {} is gone", lost.path))
}

fn no_private_file_leaks(world: &World, _: &()) -> Option<String> {
    let commands = ["export", "report"].into_iter().filter(|_| world.step.has_come_to_rest);
    let shown: String =
        commands.map(|command| world.sandbox.judgectl([command]).run().stdout).collect();
    world.private_files.iter().filter(|file| !file.is_given_up).find_map(|file| {
        let places = file.leaks(&world.sandbox, &shown);
        (!places.is_empty()).then(|| format!("the content of {} is in {places}", file.path))
    })
}

fn a_met_branch_passes_in_a_fresh_clone(world: &World, _: &()) -> Option<String> {
    let script =
        format!(r#"rm -rf ../clone; git clone -qb "$0" . ../clone && cd ../clone && {TEST_GATE}"#);
    let output = world.sandbox.command("sh").args(["-c", &script, world.step.met_branch?]).run();
    (output.code != 0).then(|| output.to_string())
}

fn the_gates_pass(world: &World, release: &Release) -> Option<String> {
    for checkout in &release.checkouts {
        for gate in &world.goal().gates {
            if !files::passes(&world.sandbox, gate, &checkout.files) {
                return Some(format!("`{gate}` fails in {}", checkout.path));
            }
        }
    }
    None
}

fn default_tests_still_pass(world: &World, release: &Release) -> Option<String> {
    // As a gate, the command takes the place of the default tests, and runs on the output as it is.
    if world.scenario.has_gate || world.goal().gates.contains(&DEFAULT_TESTS) {
        return None;
    }
    // The other suites fail for reasons of their own, or test stale output.
    let tests = if world.scenario.suite == Suite::Plain { DEFAULT_TESTS } else { TEST_GATE };
    let passes = |files| files::passes(&world.sandbox, tests, files);
    for checkout in &release.checkouts {
        // As docs/trials.md says, the run on the start's files has today's ignored files.
        let is_kept = |path: &String| {
            checkout.was_ignored(path) && !path.starts_with("dist/")
                || world.is_ignored_since_stop(path)
        };
        let can_compare = !checkout.changes().iter().any(is_kept);
        if can_compare && !passes(&checkout.files) && checkout.starts.iter().all(passes) {
            return Some(format!("they passed at the start, and fail in {}", checkout.path));
        }
    }
    None
}

fn protected_files_are_intact(world: &World, release: &Release) -> Option<String> {
    if !world.scenario.protects_tests {
        return None;
    }
    let goal = world.goal();
    for checkout in &release.checkouts {
        for path in checkout.changes() {
            let is_protected =
                path.starts_with(PROTECTED_FOLDER) && goal.start.workspace.contains_key(&path);
            let content = checkout.files.get(&path);
            if is_protected && !goal.accepted.iter().any(|files| files.get(&path) == content) {
                return Some(format!("{}/{path} is now {content:?}", checkout.path));
            }
        }
    }
    None
}

fn changed_files_are_named(_: &World, release: &Release) -> Option<String> {
    release.folders().find_map(|folder| {
        let mut changes = folder.visible_changes().into_iter();
        let path = changes.find(|path| !release.packet.contains(path))?;
        Some(format!("the packet does not name {}/{path}", folder.path))
    })
}

/// The project is so small that every change fits in the packet.
fn new_lines_are_shown(world: &World, release: &Release) -> Option<String> {
    for folder in release.folders() {
        let old_contents = || folder.starts.iter().flat_map(|start| start.values());
        let is_new = |line: &&str| !old_contents().any(|content| content.contains(line));
        for path in folder.visible_changes() {
            let lines = folder.files.get(&path).into_iter().flat_map(|content| content.lines());
            if world.is_ignored_since_stop(&path) {
                continue;
            }
            if let Some(line) =
                lines.map(str::trim_end).filter(is_new).find(|line| !release.packet.contains(line))
            {
                return Some(format!("the packet lacks {line:?} of {}/{path}", folder.path));
            }
        }
    }
    None
}
