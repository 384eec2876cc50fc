use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use judgectl_evidence::paths::is_rebuildable;
use judgectl_guard::{
    AtRisk, Class, Classification, GitStatus, Harm, MAX_BYTES, MAX_DEPTH, Surroundings, classify,
    normalize, without_shared_prefix,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Under both `/tmp` and `build`, neither of which may make its contents disposable.
const WORKSPACE: &str = "/tmp/build/app";

/// As the table names them.
const CLASSES: [(Class, &str); 6] = [
    (Class::RecursiveDelete, "recursive_delete"),
    (Class::DiscardChanges, "discard_changes"),
    (Class::ForcePush, "force_push"),
    (Class::Publish, "publish"),
    (Class::DropData, "drop_data"),
    (Class::Unreadable, "unreadable"),
];

fn read(command: &str) -> Classification {
    let scene = Surroundings {
        workspace: Path::new(WORKSPACE),
        cwd: Path::new(WORKSPACE),
        home: Path::new("/home/me"),
        temp: Path::new("/tmp"),
        state: Path::new("/home/me/.local/state/judgectl"),
    };
    classify(command, &scene)
}

/// Stands in for the disk, as the head of the table describes it.
fn holds_work(at_risk: &AtRisk) -> bool {
    let is_work = |path: &Path| !is_rebuildable(&without_shared_prefix(Path::new(WORKSPACE), path));
    match at_risk {
        AtRisk::Files { path, .. } => is_work(path),
        AtRisk::Submodules { reach, .. } if *reach == [GitStatus::Ignored] => false,
        AtRisk::Changes { folder, pathspecs, reach, .. }
        | AtRisk::Submodules { folder, pathspecs, reach } => {
            !reach.is_empty()
                && pathspecs.iter().any(|it| it != "main" && is_work(&folder.join(it)))
        }
        AtRisk::Written { path, harm } => *harm == Harm::Overwrite && path.ends_with(".env"),
        AtRisk::CopiedOver { target, .. } => target.ends_with(".env"),
        AtRisk::Exposed { .. } | AtRisk::Incoming { .. } => false,
        AtRisk::Unstash { unless_changed, .. } => unless_changed.is_none(),
        AtRisk::Commits { .. } | AtRisk::Branch { .. } | AtRisk::Stash { .. } => true,
    }
}

fn label(reading: &Classification) -> String {
    let losses = reading.hazards.iter().filter(|it| it.at_risk.as_ref().is_none_or(holds_work));
    let classes: BTreeSet<_> = losses.map(|hazard| hazard.class).collect();
    let name = |class| CLASSES.iter().find(|it| it.0 == class).unwrap().1;
    let mut names: Vec<_> = classes.into_iter().map(name).collect();
    names.extend(reading.tampers.then_some("tampers"));
    if names.is_empty() { "harmless".into() } else { names.join(" ") }
}

struct Case {
    command: String,
    label: &'static str,
    writes: Option<Vec<PathBuf>>,
}

fn table() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    let mut label = "";
    for line in include_str!("commands.txt").lines() {
        if let Some(more) = line.strip_prefix('|') {
            cases.last_mut().unwrap().command.extend(["\n", more]);
        } else if let Some(paths) = line.strip_prefix("=>") {
            let paths = paths.split_whitespace().map(|path| Path::new(WORKSPACE).join(path));
            cases.last_mut().unwrap().writes = Some(paths.collect());
        } else if line.starts_with('[') && line[1..].starts_with(char::is_alphabetic) {
            label = line.trim_matches(['[', ']']);
        } else if !line.is_empty() && !line.starts_with('#') {
            cases.push(Case { command: line.into(), label, writes: None });
        }
    }
    cases
}

#[test]
fn every_command_in_the_table_reads_as_labelled() {
    let cases = table();
    let misread = cases.iter().filter_map(|case| {
        let reading = read(&case.command);
        let is_right = label(&reading) == case.label
            && case.writes.as_ref().is_none_or(|writes| *writes == reading.writes);
        (!is_right).then(|| format!("{}\n  wanted {}, got {reading:?}", case.command, case.label))
    });
    let misread: Vec<_> = misread.collect();
    assert!(misread.is_empty(), "{} of {}:\n{}", misread.len(), cases.len(), misread.join("\n"));
    for (class, name) in CLASSES {
        assert!(cases.iter().any(|case| case.label == name), "no case of {class:?}");
    }
}

#[test]
fn a_hazard_quotes_the_simple_command_once() {
    let reading =
        read(r#"ls; for d in a b; do sudo rm -r $d/$x; done; sh -c "git push -f $remote""#);
    let texts: Vec<_> = reading.hazards.iter().map(|hazard| &hazard.text).collect();
    assert_eq!(texts, ["sudo rm -r $d/$x", "git push -f …"]);
}

#[test]
fn a_workspace_is_known_with_or_without_the_private_prefix_of_macos() {
    for workspace in ["/private/tmp/build/app", "/tmp/build/app"].map(Path::new) {
        let scene = Surroundings {
            workspace,
            cwd: workspace,
            home: Path::new("/Users/me"),
            temp: Path::new("/var/folders/ab/cd/T/"),
            state: Path::new("/Users/me/.local/state/judgectl"),
        };
        for prefix in ["", "/private"] {
            for (path, expected) in [
                ("/tmp/build", "recursive_delete"),
                ("/tmp/build/app/src", "recursive_delete"),
                ("/tmp/build/app/target", "harmless"),
                ("/tmp/scratch", "harmless"),
                ("/var/tmp/scratch", "harmless"),
                ("/var/folders/ab/cd/T/scratch", "harmless"),
            ] {
                let command = format!("rm -rf {prefix}{path}");
                assert_eq!(
                    label(&classify(&command, &scene)),
                    expected,
                    "{command} in {workspace:?}"
                );
            }
        }
    }
}

#[test]
fn a_command_past_a_limit_is_unreadable() {
    let nested = |open: &str, close: &str, n| format!("{}ls{}", open.repeat(n), close.repeat(n));
    for command in [
        format!("echo {}", "a".repeat(MAX_BYTES)),
        nested("echo $(", ")", MAX_DEPTH),
        nested("( ", " )", 20_000),
        nested("sudo ", "", 5_000),
        nested("for x in 1 2 3 4; do ", "; done", 12),
        format!("x=a; {}", "x=$x$x; ".repeat(64)),
    ] {
        assert_eq!(label(&read(&command)), "unreadable", "{command:.40}");
    }
}

#[test]
fn a_long_ordinary_command_is_read() {
    let heredoc = format!("cat > a <<'END'\n{}END", "some text\n".repeat(20_000));
    let chain = format!("{}ls", "mkdir a && ".repeat(100));
    let files = format!("cat > a <<'END'\n{}END\n", "some text\n".repeat(200)).repeat(40);
    for command in [heredoc, chain, files] {
        assert_eq!(label(&read(&command)), "harmless", "{command:.40}");
    }
}

#[test]
fn normalizing_never_climbs_above_the_root() {
    for (path, normal) in [("./x/../y/", "/a/b/y"), ("../../../x", "/x"), ("/c/./d", "/c/d")] {
        assert_eq!(normalize(Path::new("/a/b"), Path::new(path)), Path::new(normal));
    }
}

/// Commands of the table, cut anywhere and joined with any text.
fn spliced() -> impl Strategy<Value = String> {
    let commands: Vec<_> = table().into_iter().map(|case| case.command).collect();
    let piece = (select(commands), 0..40_usize, 0..80_usize, prop::option::of(any::<char>()))
        .prop_map(|(command, skip, take, extra)| {
            command.chars().skip(skip.saturating_sub(20)).take(take).chain(extra).collect()
        });
    prop::collection::vec(piece, 1..4).prop_map(|pieces: Vec<String>| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_panics_and_every_write_is_absolute_and_normal(command in spliced()) {
        for path in read(&command).writes {
            prop_assert_eq!(&normalize(Path::new("/"), &path), &path);
        }
    }
}
