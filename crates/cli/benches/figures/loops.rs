//! Twenty rounds in the real host, under judgectl and under the built-in `/goal`.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use judgectl_testkit::{Api, Request, Role, bash, say};

use crate::common::rounds::chat_seat;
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
    const JUDGE: &str = "/judge --max-rounds 20 finish the report";
    let built_in = twenty_rounds("/goal", "/goal finish the report", |_| String::new());
    let through_servers = |api: &Api| chat_seat("a", api, "") + &chat_seat("b", api, "");
    for [bytes, delay] in [
        twenty_rounds("claude and codex", JUDGE, |_| String::new()),
        twenty_rounds("two openai judges", JUDGE, through_servers),
    ] {
        println!(
            "  {:.2} of /goal's bytes, and {:.1}x its delay",
            bytes / built_in[0],
            delay / built_in[1]
        );
    }
}

/// Returns the kilobytes that were sent to judges, and the delay between turns.
fn twenty_rounds(label: &str, prompt: &str, config: impl Fn(&Api) -> String) -> [f64; 2] {
    let agent = Arc::new(Mutex::new(Agent::default()));
    let api = api(agent.clone());
    let sandbox = sandbox(&api);
    sandbox.config(&config(&api));
    headless(&sandbox, prompt).run().assert_code(0);

    let judges = [Role::ClaudeJudge, Role::CodexJudge, Role::ChatJudge, Role::BuiltInGoal];
    let mut requests = api.all_requests();
    requests.retain(|request| judges.contains(&request.role));
    assert!(requests.len().is_multiple_of(ROUNDS));
    let kilobytes =
        |round: &[Arc<Request>]| round.iter().map(|request| request.size as f64 / 1000.0).sum();
    let rounds: Vec<f64> = requests.chunks(requests.len() / ROUNDS).map(kilobytes).collect();
    let total: f64 = rounds.iter().sum();
    let [first, last] = [rounds[0], rounds[ROUNDS - 1]];
    let delay = median(agent.lock().unwrap().delays.clone());
    println!(
        "  {label}: {total:.0} KB in all, {first:.0} in round 1, {last:.0} in round 20; {delay:.0} ms between turns"
    );
    [total, delay]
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
