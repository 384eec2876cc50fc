//! Twenty rounds in the real host, under judgectl and under the built-in `/goal`.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use judgectl_testkit::{Api, Request, Role, bash, say};

use crate::common::*;
use crate::median;

const ROUNDS: usize = 20;
/// Three such calls make a round of 72 KB. The host keeps no more than 30 KB of one.
const CALL_BYTES: usize = 24_000;

#[derive(Default)]
struct Agent {
    steps: usize,
    stopped: Option<Instant>,
    /// From each last word to the request that follows it, in milliseconds.
    delays: Vec<f64>,
}

pub fn beside_goal() {
    let [ours, theirs] = ["/judge --max-rounds 20 finish the report", "/goal finish the report"].map(|prompt| {
        let agent = Arc::new(Mutex::new(Agent::default()));
        let api = api(agent.clone());
        headless(&sandbox(&api), prompt).run().assert_code(0);

        let sizes = |role| api.requests(role).iter().map(|request| request.size as f64 / 1000.0).collect::<Vec<_>>();
        let judges = [Role::ClaudeJudge, Role::CodexJudge, Role::BuiltInGoal].map(sizes);
        assert!(judges.iter().all(|sizes| sizes.is_empty() || sizes.len() == ROUNDS));
        let in_round = |index| judges.iter().filter_map(|sizes| sizes.get(index)).sum();
        let rounds: Vec<f64> = (0..ROUNDS).map(in_round).collect();
        let total: f64 = rounds.iter().sum();
        let [first, fifth, tenth, last] = [0, 4, 9, 19].map(|index| rounds[index]);
        let delay = median(agent.lock().unwrap().delays.clone());
        println!("  {prompt}: {total:.0} KB in all; rounds 1, 5, 10, 20: {first:.0}, {fifth:.0}, {tenth:.0}, {last:.0} KB; {delay:.0} ms between turns");
        total
    });
    println!("  ours is {:.2} of /goal's", ours / theirs);
}

/// Every judge objects until the last round.
fn api(agent: Arc<Mutex<Agent>>) -> Api {
    Api::start(move |request: &Request| {
        let mut agent = agent.lock().unwrap();
        let is_done = agent.steps >= 4 * ROUNDS;
        match request.role {
            Role::Agent => {
                let delay = agent.stopped.take().map(crate::millis_since);
                agent.delays.extend(delay);
                agent.steps += 1;
                let step = agent.steps;
                if step.is_multiple_of(4) {
                    agent.stopped = Some(Instant::now());
                    return say("Done.");
                }
                bash(format!(
                    "echo {step} >> report.txt; seq -f 'step {step}, line %g of the output' 2000 | head -c {CALL_BYTES}"
                ))
            }
            Role::BuiltInGoal => {
                say(format!(r#"{{"ok": {is_done}, "reason": "the last line is missing"}}"#))
            }
            _ => say(if is_done { OK } else { NG }),
        }
    })
}
