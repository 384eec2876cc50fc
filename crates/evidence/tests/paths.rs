//! What a path's name says about it.

use judgectl_evidence::paths::{is_build_output, is_generated, is_rebuildable, is_source};

#[test]
fn source_files_are_known_by_extension() {
    assert!(["a.rs", "src/App.tsx", "a/b.R", "main.cpp"].into_iter().all(is_source));
    assert!(!["README.md", "Cargo.toml", "go", "a.rs/notes", "a."].into_iter().any(is_source));
}

#[test]
fn more_is_safe_to_delete_than_is_left_out_of_a_snapshot() {
    for (path, output, rebuildable, generated) in [
        ("target/debug/a", true, true, false),
        ("src/ui/node_modules/a.js", true, true, false),
        ("dist/a.js", false, true, false),
        ("app/build", false, true, false),
        ("a/b.pyc", false, true, false),
        ("Cargo.lock", false, true, true),
        ("api/a.pb.go", false, false, true),
        ("src/build/a.rs", false, false, false),
        ("src/report/coverage/a.py", false, false, false),
        ("out/a.csv", false, false, false),
        ("targets/a.rs", false, false, false),
    ] {
        let found = (is_build_output(path), is_rebuildable(path), is_generated(path));
        assert_eq!(found, (output, rebuildable, generated), "{path}");
    }
}
