//! Sixteen at once, in one home and one folder with an awkward name.

use judgectl_testkit::{Sandbox, Script};

use crate::support::*;

const MANY: usize = 16;

/// Says OK to odd goals alone, so that a verdict that strays shows.
const PICKY: &str = "grep -q 'number [0-9]*[13579]!' && echo 'VERDICT: OK' || echo 'VERDICT: NG'";

fn goal(number: usize) -> String {
    format!("goal number {number}!")
}

fn exit_code(number: usize) -> i32 {
    number.is_multiple_of(2).into()
}

#[test]
fn each_check_gets_its_own_verdict() {
    let all_here = format!("[ $(ls \"$HOME/here\" | wc -l) = {MANY} ]");
    let judge =
        format!("mkdir -p \"$HOME/here/$$\"; until {all_here}; do sleep 0.2; done; {PICKY}");
    let sandbox = judged_by(&judge, Sandbox::new(JUDGECTL).with_awkward_name().with_git());
    each(0..MANY, |number| {
        let check = ["check", "--base=HEAD", "--format=json", "--goal", &goal(number)];
        let report = sandbox.judgectl(check).run().assert_code(exit_code(number)).json();
        assert_eq!(report["goal"], goal(number));
    });
    assert_eq!(runs(&sandbox).len(), MANY);
    sandbox.assert_no_process_left();
}

#[test]
fn each_run_gets_its_own_verdict() {
    let api = Script::new().start();
    let sandbox =
        Sandbox::new(JUDGECTL).with_awkward_name().with_api(&api).with_fake_claude().with_git();
    let sandbox = judged_by(PICKY, sandbox);
    each(0..MANY, |number| {
        let output = run(&sandbox, &["--max-rounds", "1", "--goal", &goal(number)]).run();
        assert_eq!(output.assert_code(3 * exit_code(number)).json()["goal"], goal(number));
    });
    assert_eq!(runs(&sandbox).len(), MANY);
    sandbox.assert_no_process_left();
}
