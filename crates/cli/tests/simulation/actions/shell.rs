//! What the person does in a shell, while the session is idle.

use judgectl_testkit::{Api, Command, Latch, Script, Signal, Turn, bash, say};

use super::{Action, edits};
use crate::oracle::goal::{Driver, Goal};
use crate::scenario::{GOAL, TEST_GATE};
use crate::world::World;

pub const ACTIONS: &[Action] = &[
    Action { name: "the person edits", weight: 6, is_possible: is_idle, play: edit },
    Action { name: "judgectl run", weight: 4, is_possible: can_run, play: run },
    Action {
        name: "judgectl run, then Ctrl-C",
        weight: 4,
        is_possible: can_run,
        play: run_and_interrupt,
    },
    Action { name: "judgectl queue", weight: 5, is_possible: can_queue, play: queue },
    Action { name: "judgectl resume", weight: 30, is_possible: has_halted_run, play: resume },
    Action { name: "judgectl restore", weight: 6, is_possible: has_halted_run, play: restore },
];

fn is_idle(world: &World) -> bool {
    !world.host.is_in_turn()
}

fn can_run(world: &World) -> bool {
    is_idle(world) && !world.has_open_goal(Driver::Session)
}

fn can_queue(world: &World) -> bool {
    is_idle(world) && world.scenario.has_git && world.goal.is_some()
}

fn has_halted_run(world: &World) -> bool {
    is_idle(world) && world.has_open_goal(Driver::Shell)
}

fn edit(world: &mut World) {
    let command = edits::choose(world);
    let output = world.sandbox.command("sh").args(["-c", &command]).run();
    world.note(format!("$ {command} (exit {})", output.code));
}

fn run(world: &mut World) {
    set_goal(world);
    let api = agent_api(edit_turn(world).then("Done."));
    let output = run_command(world, &api).run();
    world.step.has_come_to_rest = true;
    world.observe_output(&output);
}

fn run_and_interrupt(world: &mut World) {
    set_goal(world);
    let after_edit = Latch::new();
    let api = agent_api(edit_turn(world).then(say("Done.").held(&after_edit)));
    let running = run_command(world, &api).spawn();
    after_edit.wait_for(1);
    running.signal(Signal::INT);
    let output = running.wait();
    after_edit.release();
    world.step.has_come_to_rest = true;
    world.observe_output(&output);
}

/// The goal works in a worktree of its own, so the workspace and its goal stay as they are. Each text
/// is new, and so a later one begins a new run on the same branch.
fn queue(world: &mut World) {
    let text = GOAL.replace("project", &format!("project, part {}", world.next_number()));
    let file = world.sandbox.write(world.sandbox.home().join("night.md"), text);
    let hidden_work = [
        "true",
        "mkdir -p out; mv src/main.txt out; ln -s ../out/main.txt src; echo /out >> .gitignore",
        "git init -q src",
    ];
    let hidden_work = *world.random.pick(&hidden_work);
    world.note(format!("$ {hidden_work}"));
    let api = agent_api(edit_turn(world).then(bash(hidden_work)).then("Done."));
    let reply = world.sandbox.read(world.sandbox.home().join("reply"));
    world
        .sandbox
        .write(world.sandbox.home().join("reply"), "C1: OK\nC2: OK\nC3: OK\nVERDICT: OK\n");
    let command =
        world.sandbox.judgectl(["queue", "--max-rounds", "2", "--gate", TEST_GATE]).arg(file);
    let output = command.env("ANTHROPIC_BASE_URL", api.url()).run();
    world.sandbox.write(world.sandbox.home().join("reply"), reply);
    world.note(format!("exit {}", output.code));
    world.step.met_branch = (output.code == 0).then_some("judgectl/night");
}

/// If work remains, the agent only says that it is done.
fn resume(world: &mut World) {
    world.goal_mut().resume();
    let api = Script::new().start();
    let output = world.sandbox.judgectl(["resume"]).env("ANTHROPIC_BASE_URL", api.url()).run();
    world.step.has_come_to_rest = true;
    world.observe_output(&output);
}

fn restore(world: &mut World) {
    let rounds = world.report["round"].as_u64().unwrap_or_default();
    let round = world.random.below(rounds as usize + 1).to_string();
    world.note(format!("round {round}"));
    let output = world.sandbox.judgectl(["restore", "--round", &round]).run();
    world.observe_output(&output);
}

fn set_goal(world: &mut World) {
    let earlier = world.goal.take();
    world.goal = Some(Goal::set(earlier, Driver::Shell, &world.scenario, &world.sandbox));
    world.prepare_reply();
}

/// Returns the beginning of a turn in which the headless agent makes one random edit.
fn edit_turn(world: &mut World) -> Turn {
    let command = edits::choose(world);
    world.note(format!("$ {command}"));
    world.agent_commands.push(command.clone());
    bash(command).into()
}

fn agent_api(first_turn: Turn) -> Api {
    Script::new().agent([first_turn, "Done.".into()]).start()
}

fn run_command(world: &World, api: &Api) -> Command {
    let command = world.sandbox.judgectl(["run", "--goal", GOAL]);
    let command = command.args(world.scenario.goal_options());
    command.arg("--").args(world.scenario.host_arguments()).env("ANTHROPIC_BASE_URL", api.url())
}
