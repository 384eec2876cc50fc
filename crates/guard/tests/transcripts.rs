//! How often the guard would interrupt real work:
//!
//!     JUDGECTL_TRANSCRIPTS=~/.claude/projects \
//!         cargo test -p judgectl-guard --test transcripts -- --ignored --nocapture

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use judgectl_evidence::event::{Action, LogEvent, Step};
use judgectl_guard::{AtRisk, Harm, Hazard, Surroundings, classify};

fn collect(path: &Path, commands: &mut Vec<String>) {
    if path.is_dir() {
        let mut entries: Vec<_> = fs::read_dir(path).unwrap().map(|e| e.unwrap().path()).collect();
        entries.sort();
        entries.iter().for_each(|entry| collect(entry, commands));
    } else if path.extension().is_some_and(|extension| extension == "jsonl") {
        // `read_path` would merge in the subagents' logs, which this walk reaches by itself.
        let read = judgectl_transcript::read(fs::File::open(path).unwrap(), |event| {
            if let LogEvent::Step(Step { action: Action::Shell { command }, .. }) = event {
                commands.push(command);
            }
        });
        if let Err(error) = read {
            println!("skipped {}: {error}", path.display());
        }
    }
}

fn may_ask(hazard: &Hazard) -> bool {
    match &hazard.at_risk {
        Some(AtRisk::Changes { reach, .. }) => !reach.is_empty(),
        Some(AtRisk::Written { harm: Harm::Edit, .. } | AtRisk::Exposed { .. }) => false,
        _ => true,
    }
}

#[test]
#[ignore = "needs a folder of logs in JUDGECTL_TRANSCRIPTS"]
fn few_real_commands_would_ask() {
    let folder = env::var_os("JUDGECTL_TRANSCRIPTS").expect("JUDGECTL_TRANSCRIPTS is set");
    let mut commands = Vec::new();
    collect(&PathBuf::from(folder), &mut commands);
    assert!(!commands.is_empty(), "the folder holds no shell command");

    let scene = Surroundings {
        workspace: Path::new("/home/me/app"),
        cwd: Path::new("/home/me/app"),
        home: Path::new("/home/me"),
        temp: Path::new("/tmp"),
        state: Path::new("/home/me/.local/state/judgectl"),
    };
    let (mut asked, mut looked, mut times) = (0, 0, Vec::new());
    for command in &commands {
        let start = Instant::now();
        let reading = classify(command, &scene);
        times.push(start.elapsed());
        let asks = reading.tampers || reading.hazards.iter().any(|it| it.at_risk.is_none());
        asked += usize::from(asks);
        looked += usize::from(!asks && reading.hazards.iter().any(may_ask));
        for hazard in reading.hazards {
            println!("{:?}: {:.600}, at risk: {:?}", hazard.class, hazard.text, hazard.at_risk);
        }
        if reading.tampers {
            println!("tampers: {command:.600}");
        }
    }
    times.sort();
    let total = commands.len();
    let share = 100.0 * asked as f64 / total as f64;
    println!("{asked} of {total} commands would ask ({share:.2}%)");
    println!(
        "{looked} more would ask only if they took the person's work, which a log cannot show"
    );
    println!("median {:.0?}, slowest {:.0?}", times[total / 2], times[total - 1]);
    assert!(share < 1.0);
}
