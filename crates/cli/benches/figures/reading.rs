//! Reading transcripts and recordings in bulk.

use std::io::Write;
use std::path::{Path, PathBuf};

use judgectl_testkit::{Sandbox, Script, repository};

use crate::common::*;
use crate::{medians, time};

/// Needs `jq`, GNU `time`, and a folder of real logs in `JUDGECTL_TRANSCRIPTS`.
pub fn transcripts() {
    let Some(folder) = std::env::var_os("JUDGECTL_TRANSCRIPTS") else {
        return println!(
            "  not measured: set JUDGECTL_TRANSCRIPTS to a folder of logs, such as ~/.claude/projects"
        );
    };
    let sandbox = Sandbox::new(JUDGECTL);
    let mut before: Option<[f64; 2]> = None;
    for megabytes in [20, 200, 2000] {
        let log = joined(Path::new(&folder), &sandbox, megabytes);
        let check = |command: judgectl_testkit::Command| {
            command.args(["check", "--dry-run", "--goal", "done"]).arg(&log)
        };
        let [ours, jq] = medians(3, |_| {
            let jq = || time(sandbox.command("jq").args(["-c", ".type"]).arg(&log));
            [time(check(sandbox.command(JUDGECTL))), if megabytes == 200 { jq() } else { 0.0 }]
        });
        let timed =
            check(sandbox.command("time").args(["-f", "%M", JUDGECTL])).run().assert_code(0);
        let peak = timed.stderr.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0;

        print!("  {} MB: {ours:.0} ms, {peak:.1} MiB", log.metadata().unwrap().len() / 1_000_000);
        if let Some([time, memory]) = before.replace([ours, peak]) {
            print!(
                " ({:.1}x the time and {:.2}x the memory of a tenth)",
                ours / time,
                peak / memory
            );
        }
        println!(
            "{}",
            if jq > 0.0 {
                format!("; jq {jq:.0} ms ({:.1}x as long)", jq / ours)
            } else {
                String::new()
            }
        );
    }
}

/// The logs in `folder`, end to end and over again, up to this size.
fn joined(folder: &Path, sandbox: &Sandbox, megabytes: usize) -> PathBuf {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .build();
    let logs =
        walk.flatten().filter(|entry| entry.path().extension().is_some_and(|end| end == "jsonl"));
    let logs: Vec<_> = logs.map(ignore::DirEntry::into_path).collect();
    let path = sandbox.root().join("joined.jsonl");
    let (mut file, mut written) = (std::fs::File::create(&path).unwrap(), 0);
    for log in logs.iter().cycle() {
        let log = std::fs::read(log).unwrap();
        file.write_all(&[log.trim_ascii_end(), b"\n"].concat()).unwrap();
        written += log.len();
        if written >= megabytes * 1_000_000 {
            break;
        }
    }
    file.sync_all().unwrap();
    path
}

pub fn recordings() {
    let api = Script::new().start();
    let sandbox = sandbox(&api);
    let recording = std::fs::read(repository().join("examples/capped.json")).unwrap();
    for copy in 0..1000 {
        sandbox.write(format!("recordings/{copy}.json"), &recording);
    }
    let starts = || (0..10).map(|_| time(sandbox.claude(["-p", "hello"]))).sum();
    let [replay, starts] =
        medians(3, |_| [time(sandbox.judgectl(["replay", "recordings"])), starts()]);
    println!(
        "  1,000 recordings of three rounds: {replay:.0} ms, ten headless starts {starts:.0} ms ({:.2}x)",
        replay / starts
    );
}
