//! The limits on memory, writes and processes. Every script here is bounded by itself too.

use std::fs;
use std::time::Duration;

use judgectl_engine::sandbox::{Limits, Sandbox, SandboxRequest};
use judgectl_messages::Language;
use judgectl_sys::process::Ending;

use crate::support::*;

const MIB: u64 = 1 << 20;
const SMALL: Limits = Limits { memory: 64 * MIB, writes: 8 * MIB, processes: 40, spare_memory: 0 };

async fn limited(machine: &Machine, limits: Limits) -> Sandbox {
    let mut sandbox = machine.sandbox().await;
    sandbox.limits = limits;
    sandbox
}

async fn each_limited(machine: &Machine, limits: Limits) -> Vec<Sandbox> {
    let mut sandboxes = machine.sandboxes().await;
    sandboxes.iter_mut().for_each(|sandbox| sandbox.limits = limits);
    sandboxes
}

async fn assert_stopped(sandbox: &Sandbox, script: &str, reason: &str) {
    let run = sandbox.run(request(script)).await.unwrap();
    assert!(run.finished.ending == Ending::Stopped, "{script}: {}", run.finished.ending);
    assert!(text_of(&run).contains(reason), "{script}: {}", text_of(&run));
}

/// Returns a command that holds `mib` MiB, and then runs the Perl code `then`.
fn holding(mib: u64, then: &str) -> String {
    format!("perl -e 'vec($held, {mib} << 20, 8) = 1; {then}'")
}

#[tokio::test]
async fn writes_are_limited_wherever_they_go() {
    run_again_as_other_user();
    let machine = Machine::with("put ~/.cargo/registry/crate ''");
    let sandbox = limited(&machine, SMALL).await;
    for folder in ". /tmp /var/tmp /dev /dev/shm $JUDGECTL_OUT ~ ~/.cargo/registry".split(' ') {
        let script = format!("head -c 12M /dev/zero > {folder}/large; true");
        assert_stopped(&sandbox, &script, "write limit of 8 MiB").await;
    }
    for script in [
        "for file in a /tmp/b $JUDGECTL_OUT/c; do head -c 3M /dev/zero > $file; done; sleep 100",
        "exec 3> deleted; rm deleted; head -c 12M /dev/zero >&3; sleep 100",
        "cd /tmp; seq 9000 | xargs touch",
    ] {
        assert_stopped(&sandbox, script, "write limit of 8 MiB").await;
    }
    assert_eq!(output(&sandbox, "head -c 6M /dev/zero > large && echo fits").await, "fits");
}

#[tokio::test]
async fn memory_is_limited_for_all_processes_together() {
    run_again_as_other_user();
    let machine = Machine::with("");
    for sandbox in each_limited(&machine, SMALL).await {
        let reason = "memory limit of 64 MiB";
        assert_stopped(&sandbox, &holding(100, "sleep 100"), reason).await;
        let several =
            format!("for i in 1 2 3 4; do setsid {} & done; sleep 100", holding(25, "sleep 100"));
        assert_stopped(&sandbox, &several, reason).await;

        let shared = holding(30, "fork; fork; select undef, undef, undef, 0.3; 1 until wait < 0");
        assert_eq!(output(&sandbox, &format!("{shared} && echo fits")).await, "fits");
    }
}

#[tokio::test]
async fn a_large_command_stops_early_on_a_machine_that_is_full() {
    let machine = Machine::with("");
    let sandbox = limited(&machine, Limits { spare_memory: u64::MAX, ..SMALL }).await;
    assert_stopped(&sandbox, &holding(20, "sleep 100"), "machine is running out of memory").await;
    assert_eq!(output(&sandbox, "sleep 0.2; echo fits").await, "fits");
}

#[tokio::test]
async fn processes_and_threads_are_limited() {
    run_again_as_other_user();
    let machine = Machine::with("");
    for sandbox in each_limited(&machine, SMALL).await {
        let processes = "for i in {1..60}; do sleep 100 & done; wait";
        let threads = "perl -Mthreads -e 'threads->create(sub { sleep 100 }) for 1..45; sleep 100'";
        for script in [processes, threads] {
            assert_stopped(&sandbox, script, "limit of 40 processes and threads").await;
        }
        assert_eq!(
            output(&sandbox, "for i in {1..60}; do /bin/true; done; echo fits").await,
            "fits"
        );

        let in_japanese = SandboxRequest { language: Language::Japanese, ..request(processes) };
        assert!(text_of(&sandbox.run(in_japanese).await.unwrap()).contains("上限（40）"));
    }
}

#[tokio::test]
async fn reserved_address_space_is_not_counted() {
    let machine = Machine::with("").with_path(&(std::env::var("PATH").unwrap() + ":"));
    let sandbox = limited(&machine, SMALL).await;
    // Each memory of WebAssembly reserves several GiB.
    let script = "node -e 'held = new WebAssembly.Memory({ initial: 16000 })
        setTimeout(() => console.log(held.buffer.byteLength >> 20), 200)'";
    assert_eq!(output(&sandbox, script).await, "1000");
}

#[tokio::test]
async fn the_output_folder_outlasts_a_timeout_and_a_limit() {
    run_again_as_other_user();
    let machine = Machine::with("");
    let sandbox = limited(&machine, SMALL).await;
    let report = "exec 3> $JUDGECTL_OUT/report; echo streamed >&3";
    let hangs = format!("{report}; sleep 100");
    let grows = format!("{report}; {}", holding(100, "sleep 100"));
    let time_limit = Duration::from_secs(5);
    for (request, ending) in [
        (SandboxRequest { time_limit, ..request(&hangs) }, Ending::TimedOut(time_limit)),
        (request(&grows), Ending::Stopped),
    ] {
        let run = sandbox.run(request).await.unwrap();
        assert!(run.finished.ending == ending, "{}", run.finished.ending);
        let written = fs::read_to_string(run.output_folder.path().join("report"));
        assert_eq!(written.unwrap(), "streamed\n");
    }
}
