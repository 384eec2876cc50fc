//! What the agent and the person can do.

mod agent;
mod edits;
mod session;
mod shell;

pub use self::agent::STOP;
use crate::world::World;

pub struct Action {
    pub name: &'static str,
    /// How often it is chosen, compared with the other actions that are possible.
    pub weight: usize,
    pub is_possible: fn(&World) -> bool,
    pub play: fn(&mut World),
}

/// Picks one of the actions that are possible now.
pub fn choose(world: &mut World) -> &'static Action {
    let all = [agent::ACTIONS, session::ACTIONS, shell::ACTIONS].into_iter().flatten();
    let possible: Vec<&Action> = all.filter(|action| (action.is_possible)(world)).collect();
    world.random.pick_weighted(&possible, |action| action.weight)
}
