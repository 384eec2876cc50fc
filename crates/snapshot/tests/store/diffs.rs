//! The contents of a diff: paths, patches, modes and ids.

use judgectl_snapshot::{MAX_COPIED_BYTES, git_version};

use crate::{Run, sh};

#[test]
fn any_name_gets_its_own_patch() {
    let run = Run::start("git init -q");
    let mut names =
        ["a b", "日本語.txt", "\"quoted\"", "line\nbreak", "back\\slash", "-n", ":(top)*", " "];
    names.sort_unstable();
    for (number, name) in names.iter().enumerate() {
        std::fs::write(run.workspace.join(name), format!("diff --git {number}\n")).unwrap();
    }
    let changes: Vec<_> = run
        .changes_after("")
        .into_iter()
        .map(|change| (change.path, change.patch.unwrap()))
        .collect();
    let expected = names
        .iter()
        .enumerate()
        .map(|(n, name)| (name.to_string(), format!("@@ -0,0 +1 @@\n+diff --git {n}\n")));
    assert_eq!(changes, expected.collect::<Vec<_>>());
}

#[test]
fn only_binary_and_large_files_lack_a_patch() {
    let run = Run::start(
        "git init -q; put .gitattributes '* -diff'; put link; put mode; put text; commit",
    );
    std::fs::File::create(run.workspace.join("huge"))
        .unwrap()
        .set_len(MAX_COPIED_BYTES + 1)
        .unwrap();
    let changes = run.changes_after(
        "printf 'a\\0\\0\\0b' > binary; printf 'a\\0b\\0' > wide; : > empty; seq 300000 > large; ln -sf text link; chmod +x mode; put text new",
    );
    let patches: Vec<_> =
        changes.iter().map(|change| (change.path.as_str(), change.patch.as_deref())).collect();
    let link = "\\ Mode 100644 became 120000\n@@ -1 +0,0 @@\n-text\n@@ -0,0 +1 @@\n+text\n\\ No newline at end of file\n";
    assert_eq!(
        patches,
        [
            ("binary", None),
            ("empty", Some("")),
            ("huge", None),
            ("large", None),
            ("link", Some(link)),
            ("mode", Some("\\ Mode 100644 became 100755\n")),
            ("text", Some("@@ -1 +1 @@\n-text\n+new\n")),
            ("wide", Some("@@ -0,0 +1 @@\n+a\0b\0\n\\ No newline at end of file\n")),
        ]
    );
}

#[test]
fn generated_files_neither_fill_memory_nor_crowd_out_an_edit() {
    let script = "yes $(seq 200) | head -n 1400 > 0; for n in $(seq 24); do cp 0 $n; done; put z";
    let changes = Run::start("").changes_after(script);
    assert!(
        changes.iter().flat_map(|change| &change.patch).map(String::len).sum::<usize>() < 17 << 20
    );
    assert!(changes.last().unwrap().patch.is_some());
}

#[test]
fn a_hunk_names_its_function_or_section() {
    for (file, heading) in [
        ("a.rs", "    fn adds() {"),
        ("a.py", "    def test_adds(self):"),
        ("a.go", "func TestAdds(t *testing.T) {"),
        ("a.test.ts", "  it(\"adds\", () => {"),
        ("pyproject.toml", "[tool.ruff]"),
        ("package.json", "  \"scripts\": {"),
    ] {
        let run = Run::start(&format!("put {file} '{heading}'; seq 9 >> {file}"));
        let patch = run.changes_after(&format!("echo 10 >> {file}")).remove(0).patch.unwrap();
        assert!(patch.starts_with(&format!("@@ -8,3 +8,4 @@ {}\n", heading.trim())), "{patch}");
    }
}

#[test]
fn files_folders_and_links_can_trade_places() {
    let run = Run::start("put a; put d/e/f");
    assert_eq!(run.after("rm a; put a/b; mv d c; ln -s c d"), "-a +a/b +c/e/f +d -d/e/f");
    assert_eq!(run.after("rm -r a d; put a; mv c d"), "");
}

#[test]
fn an_entry_carries_the_id_of_its_blob() {
    let run = Run::start("put a; put b");
    let id = sh(&run.workspace, "put a new; rm b; git hash-object a");
    let store = run.store();
    let entries = store.entries(&run.base, &store.snapshot().unwrap()).unwrap();
    let entries: Vec<_> =
        entries.iter().map(|entry| (entry.path.as_str(), entry.blob.as_deref())).collect();
    assert_eq!(entries, [("a", Some(id.trim())), ("b", None)]);
}

#[test]
fn a_new_mode_is_a_new_id() {
    let run = Run::start("put a");
    let id_after = |script| {
        sh(&run.workspace, script);
        let store = run.store();
        store.changes(&run.base, &store.snapshot().unwrap()).unwrap().remove(0).1.unwrap()
    };
    let plain = id_after("put a new");
    assert_ne!(id_after("chmod +x a"), plain);
    assert_eq!(id_after("chmod -x a"), plain);
}

#[test]
fn line_endings_that_git_converts_are_no_change() {
    for setting in ["put .gitattributes '*.bat eol=crlf'", "git config core.autocrlf true"] {
        let setup = format!(
            "git init -q; {setting}; put d/a.bat; put d/b.bat; commit; rm d/*; git checkout -q d"
        );
        let run = Run::start_in("d", &[], &setup);
        sh(&run.workspace, "printf 'more\\r\\n' >> a.bat; touch -t 200001010000 b.bat");
        let store = run.store();
        let changes = store.changes(&store.revision("HEAD").unwrap(), &store.snapshot().unwrap());
        let patches: Vec<_> =
            changes.unwrap().into_iter().map(|(change, _)| change.patch.unwrap()).collect();
        assert_eq!(patches, [b"@@ -1 +1,2 @@\n text\r\n+more\r\n"], "{setting}");
    }
    let run = Run::start("git init -q; put a.bat; commit; printf 'text\\r\\n' > a.bat");
    assert_eq!(run.since("HEAD"), "~a.bat");
}

#[test]
fn the_version_is_a_bare_number() {
    assert!(git_version().unwrap().starts_with(|c: char| c.is_ascii_digit()));
}
