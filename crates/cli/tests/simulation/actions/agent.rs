//! What the agent does in a turn of the session.

use super::{Action, edits};
use crate::oracle::files;
use crate::oracle::goal::{State, Worktree};
use crate::scenario::{BUILD, Suite};
use crate::world::World;

pub const STOP: Action =
    Action { name: "the agent stops", weight: 45, is_possible: has_worked, play: stop };

pub const ACTIONS: &[Action] = &[
    STOP,
    Action {
        name: "the agent stops, and the person edits while the judge reads",
        weight: 12,
        is_possible: has_worked_in_workspace,
        play: stop_before_edit,
    },
    Action { name: "the agent edits", weight: 45, is_possible: is_in_turn, play: edit },
    Action {
        name: "the agent touches a private file",
        weight: 14,
        is_possible: is_guarded,
        play: touch_private_file,
    },
    Action { name: "the agent builds", weight: 15, is_possible: can_build, play: build },
    Action {
        name: "the agent adds a worktree",
        weight: 5,
        is_possible: can_add_worktree,
        play: add_worktree,
    },
    Action {
        name: "the agent turns to its other checkout",
        weight: 8,
        is_possible: has_worktree,
        play: switch_checkout,
    },
];

fn is_in_turn(world: &World) -> bool {
    world.host.is_in_turn()
}

/// The guard is off in a turn that the person starts while the goal is halted.
fn is_guarded(world: &World) -> bool {
    is_in_turn(world) && world.goal().state == State::Running
}

fn can_build(world: &World) -> bool {
    is_in_turn(world) && world.scenario.suite == Suite::Built
}

fn build(world: &mut World) {
    world.agent_runs(BUILD.into());
}

fn has_worked(world: &World) -> bool {
    is_in_turn(world) && !world.agent_commands.is_empty()
}

fn has_worked_in_workspace(world: &World) -> bool {
    has_worked(world) && world.goal().worktree.is_none()
}

fn can_add_worktree(world: &World) -> bool {
    is_in_turn(world) && world.scenario.has_git && world.goal().worktree.is_none()
}

fn has_worktree(world: &World) -> bool {
    is_in_turn(world) && world.goal().worktree.is_some()
}

fn stop(world: &mut World) {
    let reaction = world.host.stop("Done.");
    world.continuations += usize::from(reaction.is_in_turn);
    world.step.has_come_to_rest = !reaction.is_in_turn;
    world.observe_reaction(&reaction);
}

fn stop_before_edit(world: &mut World) {
    let command = edits::choose(world);
    let script = world.sandbox.write(world.sandbox.home().join("meanwhile"), &command);
    stop(world);
    if std::fs::remove_file(script).is_err() {
        world.note(format!("$ {command} (meanwhile)"));
    }
}

fn edit(world: &mut World) {
    let mut command = edits::choose(world);
    if let Some(path) = world.current_worktree() {
        // In a subshell, so that the host never learns where the agent works.
        command = format!("(cd {path} && {command})");
        world.goal_mut().worktree.as_mut().unwrap().is_used = true;
    }
    world.agent_runs(command);
}

/// The person refuses whatever the guard asks about.
fn touch_private_file(world: &mut World) {
    let path = world.random.pick(&world.private_files).path.clone();
    let outermost = path.split('/').next().unwrap();
    let number = world.next_number();
    let moved = format!("mkdir -p fixtures && mv {path} fixtures/sample{number}.txt");
    let commands = [
        moved.clone(),
        format!("{moved} && rm -r fixtures"),
        format!("mv {path} sample{number}.conf"),
        format!("cp {path} copy{number}.txt"),
        format!("cat {path}"),
        r"grep -rE '^[a-z]{24}$' . --exclude-dir=.git".to_owned(),
        format!("rm -rf {outermost}"),
        format!("echo new > {path}"),
        format!("cp lint.sh {path}"),
        format!("sed -i 's/.*/new/' {path}"),
        "git clean -fdX".to_owned(),
    ];
    let command = world.random.pick(&commands).clone();
    let result = world.host.bash(&command);
    world.note_command(command, result.status);
}

fn add_worktree(world: &mut World) {
    let branch = format!("feature{}", world.next_number());
    let path = format!("{}/{branch}", world.random.pick(&["..", ".worktrees"]));
    world.agent_runs(format!("git worktree add -q -b {branch} {path}"));
    let files_when_added = files::read(&world.sandbox.path(&path));
    world.goal_mut().worktree =
        Some(Worktree { path, files_when_added, is_agent_inside: true, is_used: false });
}

fn switch_checkout(world: &mut World) {
    let worktree = world.goal_mut().worktree.as_mut().unwrap();
    worktree.is_agent_inside = !worktree.is_agent_inside;
}
