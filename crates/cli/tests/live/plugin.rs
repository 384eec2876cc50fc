//! The mod, before the hosts' own checkers.

use std::path::PathBuf;

use judgectl_testkit::{Hosts, Sandbox, repository};

use crate::common::*;

/// A copy, since a host writes its declarations into the folder that it loads.
fn copy_of_mod(sandbox: &Sandbox) -> PathBuf {
    let copy = sandbox.root().join("mod");
    sandbox.command("cp").arg("-R").args([&repository().join("mod"), &copy]).run().assert_code(0);
    let _ = std::fs::remove_dir_all(copy.join(".claude-plugin/types"));
    copy
}

#[test]
fn it_validates_strictly_and_passes_its_own_tests() {
    let sandbox = Sandbox::new(JUDGECTL).with_claude();
    let plugin = copy_of_mod(&sandbox);
    sandbox.claude(["plugin", "validate", "--strict"]).arg(&plugin).run().assert_code(0);
    let tests =
        sandbox.claude(["plugin", "test"]).arg(&plugin).run().assert_code(0).assert_says("0 fail");
    assert!(!format!("{tests}").contains(" 0 pass"));
}

#[test]
fn it_type_checks_against_the_oldest_host() {
    let sandbox = Sandbox::new(JUDGECTL).with_program("claude", Hosts::Oldest.claude());
    let plugin = copy_of_mod(&sandbox);
    // The host writes its type declarations when an interactive session loads the mod.
    let screen =
        judgectl_testkit::Screen::open(&sandbox, [format!("--plugin-dir={}", plugin.display())]);
    screen.wait_until("the types", |_| plugin.join(".claude-plugin/types/tsconfig.json").exists());
    drop(screen);
    let tsc = repository().join("tests/hosts/node_modules/typescript/bin/tsc");
    sandbox.command("node").arg(tsc).arg("-p").arg(&plugin).run().assert_code(0);
}

#[test]
fn the_manual_lists_exactly_what_it_hooks_and_calls() {
    let sandbox = Sandbox::new(JUDGECTL).with_program("claude", Hosts::Oldest.claude());
    let listing = sandbox.claude(["plugin", "validate"]).arg(repository().join("mod")).run().stdout;
    let listed = |label: &str| {
        let items = listing.lines().find_map(|line| Some(line.split_once(label)?.1)).unwrap();
        let outside_braces: String = items.split(['{', '}']).step_by(2).collect();
        outside_braces
            .split(['(', ')'])
            .step_by(2)
            .collect::<String>()
            .split(", ")
            .map(|item| item.split(' ').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let mut actual =
        ["tsx hooks: ", "tsx calls: ", "tsx env reads: ", "tsx env writes: "].map(listed).concat();
    let page = std::fs::read_to_string(repository().join("docs/privacy.md")).unwrap();
    let section = page.split("## What the mod calls").nth(1).unwrap();
    let cells = section
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|row| row.split('|').nth(1).unwrap());
    let mut documented: Vec<_> =
        cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    actual.sort();
    actual.dedup();
    documented.sort();
    assert_eq!(actual, documented);
}

#[test]
fn its_version_is_the_binarys() {
    let read = |path| std::fs::read_to_string(repository().join("mod").join(path)).unwrap();
    let version = format!("\"{}\"", env!("CARGO_PKG_VERSION"));
    assert!(read("plugin.json").contains(&version) && read("build.ts").contains(&version));
}
