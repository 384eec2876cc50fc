//! The prompt that sends the agent back to work.

use judgectl_core::round::continuation::continuation;

use crate::*;

#[test]
fn the_continuation_says_each_thing_once() {
    let echo =
        "C1: NG No header row.\nC2: NG commas are not quoted\nVERDICT: NG\nNEXT: Add the header";
    let prompt = continuation(&terms(), &round("a", &[NG1, echo])).to_lowercase();
    for part in [
        "export csv",
        "unmet, c1: has a header",
        "no header row",
        "commas are not quoted",
        "add the header",
        "no new permission",
    ] {
        assert_eq!(prompt.matches(part).count(), 1, "{part} in {prompt}");
    }
}

#[test]
fn a_failing_gates_output_goes_back_cut_around_its_failure() {
    let noise = "test fine ... ok\n".repeat(5000);
    let output = format!("{noise}test csv::header ... FAILED\n{noise}1 failed");
    let prompt = continuation(
        &terms(),
        &RoundRecord { gates: vec![gate(false, &output)], ..RoundRecord::default() },
    );
    assert!(
        prompt.len() < 10_000
            && prompt.contains("csv::header ... FAILED")
            && prompt.contains("1 failed")
    );
}
