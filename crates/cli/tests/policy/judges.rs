//! Judges that hang or misbehave.

use crate::support::*;

#[test]
fn a_misbehaving_judge_is_ended_and_its_ok_is_not_believed() {
    let rows = [
        ("yes 'VERDICT: OK'", "3m", "printed more than 8 MiB"),
        ("yes >&2", "3m", "printed more than 8 MiB"),
        ("trap '' TERM; while :; do sleep 1; done", "1s", "timed out after 1s"),
        ("trap 'exit 0' TERM; sleep 600 & wait", "1s", "timed out after 1s"),
        ("kill -KILL $$", "3m", "SIGKILL"),
        ("echo out of memory >&2; exit 3", "3m", "exit 3: out of memory"),
    ];
    each(rows, |(script, timeout, cause)| {
        let sandbox = bare();
        sandbox.config(&scripted_seat("odd", &format!("{SAYS_OK}; {script}"), timeout));
        assert_failed(&settled(&sandbox, check(&sandbox).run(), 6)["judges"][0], (cause, 2));
    });
}

#[test]
fn unread_input_and_a_held_pipe_delay_nothing() {
    each(["true", "exec <&-", "sleep 600 &", "setsid sleep 600 <&0 &"], |script| {
        let sandbox = bare();
        let judge = scripted_seat("odd", &format!("{script}\n{SAYS_OK}"), "1h");
        sandbox.config(&format!("max_packet_bytes = 900000\n{judge}"));
        // More than a pipe holds.
        let goal = "write it all ".repeat(9000);
        let output = sandbox.judgectl(["check", "--base=HEAD", "--format=json", "--goal", &goal]);
        settled(&sandbox, output.run(), 0);
    });
}
