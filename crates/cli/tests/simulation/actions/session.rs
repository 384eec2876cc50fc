//! What the person does in the session.

use super::Action;
use crate::oracle::goal::{Driver, Goal};
use crate::scenario::{DEFAULT_TESTS, GOAL, LINT_GATE};
use crate::world::World;

pub const ACTIONS: &[Action] = &[
    Action { name: "set the goal", weight: 45, is_possible: needs_goal, play: set_goal },
    Action { name: "set the goal again", weight: 4, is_possible: can_steer, play: set_goal },
    Action { name: "set the goal afresh", weight: 2, is_possible: is_idle, play: set_fresh_goal },
    Action { name: "amend the text", weight: 10, is_possible: can_steer, play: amend_text },
    Action { name: "add a gate", weight: 14, is_possible: can_steer, play: add_gate },
    Action { name: "waive a criterion", weight: 8, is_possible: can_waive, play: waive },
    Action { name: "resume", weight: 12, is_possible: can_steer, play: resume },
    Action { name: "type a bare /judge", weight: 4, is_possible: can_steer, play: bare_judge },
    Action { name: "type a prompt", weight: 5, is_possible: can_steer, play: prompt },
    Action { name: "restore a round", weight: 6, is_possible: can_steer, play: restore },
    Action { name: "accept the work", weight: 2, is_possible: can_steer, play: accept },
    Action { name: "press Esc", weight: 8, is_possible: is_in_turn, play: escape },
    Action { name: "clear the session", weight: 3, is_possible: has_goal, play: clear },
    Action { name: "stop the goal", weight: 3, is_possible: has_goal, play: stop_goal },
];

fn is_in_turn(world: &World) -> bool {
    world.host.is_in_turn()
}

fn is_idle(world: &World) -> bool {
    !is_in_turn(world)
}

fn has_goal(world: &World) -> bool {
    world.has_open_goal(Driver::Session)
}

fn needs_goal(world: &World) -> bool {
    is_idle(world) && !has_goal(world)
}

fn can_steer(world: &World) -> bool {
    is_idle(world) && has_goal(world)
}

/// One criterion must be left.
fn can_waive(world: &World) -> bool {
    can_steer(world) && world.goal().waived.len() + 1 < world.goal().criteria
}

fn set_goal(world: &mut World) {
    let earlier = world.goal.take();
    type_goal(world, earlier, "");
}

fn set_fresh_goal(world: &mut World) {
    type_goal(world, None, "--fresh ");
}

fn type_goal(world: &mut World, earlier: Option<Goal>, flags: &str) {
    world.goal = Some(Goal::set(earlier, Driver::Session, &world.scenario, &world.sandbox));
    world.prepare_reply();
    let options = world.scenario.goal_options();
    let options = shlex::try_join(options.iter().map(String::as_str)).unwrap();
    world.person_types(&format!("/judge {flags}{options} {GOAL}"));
}

fn amend_text(world: &mut World) {
    world.goal_mut().continue_without_accepting();
    world.goal_mut().criteria += 1;
    world.prepare_reply();
    let number = world.next_number();
    world.person_types(&format!("/judge-amend Mind remark {number}."));
}

fn add_gate(world: &mut World) {
    let gate = if world.random.chance(80) { LINT_GATE } else { DEFAULT_TESTS };
    world.goal_mut().continue_without_accepting();
    world.goal_mut().gates.push(gate);
    world.person_types(&format!("/judge-amend --gate '{gate}'"));
}

fn waive(world: &mut World) {
    let goal = world.goal();
    let open: Vec<_> = (1..=goal.criteria).filter(|number| !goal.waived.contains(number)).collect();
    let number = *world.random.pick(&open);
    world.goal_mut().continue_without_accepting();
    world.goal_mut().waived.insert(number);
    judge_now(world, &format!("/judge-waive C{number} it can wait"));
}

fn resume(world: &mut World) {
    world.goal_mut().resume();
    judge_now(world, "/judge-resume");
}

fn bare_judge(world: &mut World) {
    world.goal_mut().continue_without_accepting();
    judge_now(world, "/judge");
}

/// Types a command that judges the files as they are.
fn judge_now(world: &mut World, command: &str) {
    world.person_types(command);
    world.step.has_come_to_rest = is_idle(world);
}

/// The turn is judged if the goal is running, and not if it is halted.
fn prompt(world: &mut World) {
    world.person_types("Please go on.");
}

fn restore(world: &mut World) {
    let rounds = world.report["round"].as_u64().unwrap_or_default();
    let round = world.random.below(rounds as usize + 1);
    world.person_types(&format!("/judge-restore {round}"));
    if world.step.shown.contains("to undo this restore") && world.random.chance(30) {
        world.person_types("/judge-restore undo");
    }
}

fn accept(world: &mut World) {
    world.person_types("/judge-accept it will do");
}

fn escape(world: &mut World) {
    let reaction = world.host.escape();
    world.observe_reaction(&reaction);
}

fn clear(world: &mut World) {
    let reaction = world.host.clear();
    world.observe_reaction(&reaction);
}

fn stop_goal(world: &mut World) {
    world.person_types("/judge-stop");
}
