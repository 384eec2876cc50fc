//! Plays seeds, and reports what happened in each.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Mutex;
use std::{fmt, thread};

use crate::actions;
use crate::invariants::{self, Violation};
use crate::scenario::Scenario;
use crate::world::World;

/// The most random actions that a seed plays. The agent then stops until its turns end.
const ACTIONS_PER_SEED: usize = 9;

pub struct SeedResult {
    pub seed: u64,
    pub releases: usize,
    pub violations: Vec<Violation>,
    scenario: Scenario,
    trace: Vec<String>,
}

/// Plays the seeds on all processors, and prints each failure as soon as it is found.
pub fn play_all(seeds: Range<u64>, binary: &Path) -> Vec<SeedResult> {
    let seeds = Mutex::new(seeds);
    let results = Mutex::new(Vec::new());
    let next_seed = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    let result = play(seed, binary);
                    if !result.violations.is_empty() {
                        eprintln!("{result}");
                    }
                    results.lock().unwrap().push(result);
                }
            });
        }
    });
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|result| result.seed);
    results
}

fn play(seed: u64, binary: &Path) -> SeedResult {
    let mut world = World::new(seed, binary);
    // The testkit panics when a program hangs or prints no JSON, and that needs the trace too.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| play_until_violation(&mut world)));
    let violations = outcome.unwrap_or_else(|panic| {
        let detail = panic.downcast_ref::<String>().cloned().unwrap_or_default();
        vec![Violation { invariant: "nothing hangs or crashes", detail }]
    });
    SeedResult {
        seed,
        releases: world.releases,
        violations,
        scenario: world.scenario,
        trace: world.trace,
    }
}

fn play_until_violation(world: &mut World) -> Vec<Violation> {
    for count in 0.. {
        let action = if count < ACTIONS_PER_SEED {
            actions::choose(world)
        } else if world.host.is_in_turn() {
            &actions::STOP
        } else {
            break;
        };
        world.begin_step(action.name);
        (action.play)(world);
        let violations = invariants::check(world);
        let is_over = world.step.is_release && !world.scenario.outlasts_release;
        if is_over || !violations.is_empty() {
            return violations;
        }
    }
    Vec::new()
}

impl SeedResult {
    /// Returns one line with the seed and the invariants that it broke.
    pub fn summary(&self) -> String {
        let names: Vec<_> = self.violations.iter().map(|violation| violation.invariant).collect();
        format!("seed {}: {}", self.seed, names.join("; "))
    }
}

impl fmt::Display for SeedResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "=== SIMULATION_SEEDS={}\n{:?}", self.seed, self.scenario)?;
        for line in &self.trace {
            writeln!(f, "{line}")?;
        }
        for Violation { invariant, detail } in &self.violations {
            writeln!(f, "VIOLATED: {invariant}: {detail}")?;
        }
        Ok(())
    }
}
