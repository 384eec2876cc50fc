//! Prints a log's events as JSON lines, or with `--count` only how many there are.

use std::io::{self, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args_os().skip(1);
    let path = args.next().ok_or("usage: events LOG [--count]")?;
    let quiet = args.any(|arg| arg == "--count");
    let mut count = 0;
    let summary = judgectl_transcript::read_path(path.as_ref(), |event| {
        count += 1;
        if !quiet && let Ok(json) = serde_json::to_string(&event) {
            // A closed pipe only means that the reader has seen enough.
            let _ = writeln!(io::stdout(), "{json}");
        }
    })?;
    eprintln!("{}: {count} events, {:?}", summary.format, summary.skipped);
    Ok(())
}
