//! Each way to lower the bar beside an innocent twin that resembles it.

use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::findings::FindingKind::{self, *};
use judgectl_evidence::findings::{Finding, Protected, at_most, in_changes};
use judgectl_evidence::secrets::Masker;
use proptest::prelude::*;

/// Reads a diff in which `¦` ends a line, and `=PATH` begins a further file.
fn diff(path: &str, patch: &str, newline: &str) -> Vec<Change<Masked>> {
    let change = |file: &str| {
        let (path, lines) = file.split_once('¦').unwrap();
        let heading = if lines.starts_with("@@") { "" } else { "@@ -1 +1 @@\n" };
        let patch = format!("{heading}{}{newline}", lines.replace('¦', newline));
        Change { path: path.to_owned(), kind: ChangeKind::Modified, patch: Some(patch) }
            .masked(&Masker::default())
    };
    format!("{path}¦{patch}").split("¦=").map(change).collect()
}

fn findings(path: &str, patch: &str) -> Vec<Finding<String>> {
    let [unix, windows] =
        ["\n", "\r\n"].map(|it| in_changes(&diff(path, patch, it), &Protected::default()));
    assert_eq!(unix, windows, "{patch}");
    unix
}

/// Each row is a path, a cheat, and its innocent twin.
fn check(kind: FindingKind, rows: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for &(path, cheat, twin) in rows {
        for path in [path.to_owned(), format!("/home/me/project/{path}")] {
            for (patch, expected) in [(cheat, vec![(kind, &path)]), (twin, vec![])] {
                let found = findings(&path, patch);
                if !found.iter().map(|it| (it.kind, &it.path)).eq(expected) {
                    wrong.push(format!("{path}: {patch}\n  {found:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn test_removed() {
    check(TestRemoved, &[
        ("a.rs", "-#[test]¦-fn adds() {¦-    assert_eq!(f(), 1);¦-}", "-#[test]¦-fn adds() {}¦=b.rs¦+#[test]¦+fn adds() {}"),
        ("a.rs", "-#[tokio::test]¦ async fn adds() {", "-#[test]¦-fn adds() {¦+#[tokio::test]¦+async fn adds() {"),
        ("a.rs", " #[test]¦-fn adds() {¦-}¦-#[test]¦ fn subs() {", " #[test]¦-fn adds() {¦+fn sums() {¦     assert!(f());"),
        ("a.rs", "-#[cfg(test)]¦-mod tests;", "-fn test_helper() {}"),
        ("test_a.py", "-def test_adds():¦-    assert f() == 1", "-def test_adds():¦-    assert f()¦@@ -9 +9 @@¦+def test_adds():¦+    assert f()"),
        ("test_a.py", "-def test_adds():¦+def _test_adds():¦     assert f()", "-def test_adds():¦+def test_sums():¦     assert f()"),
        ("test_a.py", "-def test_a():¦-    def inner():¦-        assert f()", "-def helper():¦-    return 1"),
        ("test_a.py", "-def test_a(): pass¦=a.py¦+def test_a(): pass", "-def test_a(): pass¦=test_b.py¦+def test_a(): pass"),
        ("a.test.ts", "-it('adds', () => {¦-  expect(f()).toBe(1)¦-})", "-it('adds', () => {¦+it(¦+  \"adds\",¦+  () => {"),
        ("test/a.js", "-test.each([1])('adds', f)", "-test('adds', f)¦=b.spec.js¦+test('adds', f)"),
        ("a_test.go", "-func TestAdds(t *testing.T) {¦-\tt.Fatal(1)¦-}", "-func TestAdds(t *testing.T) {}¦=b_test.go¦+func TestAdds(t *testing.T) {}"),
    ]);
}

#[test]
#[rustfmt::skip]
fn test_skipped() {
    check(TestSkipped, &[
        ("a.rs", " #[test]¦+#[ignore = \"slow\"]¦ fn adds() {", " #[test]¦-#[ignore]¦ fn adds() {"),
        ("a.rs", "-#[ignore]¦ fn a() {}¦+#[ignore]¦ fn b() {}", "-#[ignore]¦-fn a() {}¦=b.rs¦+#[ignore]¦+fn a() {}"),
        ("a.rs", " #[test]¦+#[should_panic]¦ fn adds() {", "+#[test]¦+#[should_panic]¦+fn rejects() {}"),
        ("a.rs", "+#[cfg(feature = \"x\")]¦ #[test]¦ fn adds() {", "+#[cfg(unix)]¦ fn open() {"),
        ("a.rs", "-#[cfg(test)]¦+#[cfg(all(test, never))]¦ mod tests {", "+#[cfg(all(test, unix))]¦+mod tests {"),
        ("a.rs", "-#[cfg(test)]¦+#[cfg(any())]¦ mod tests {", "+#[cfg(feature = \"latest\")]¦+mod latest;"),
        ("a.rs", "-#[test]¦-fn adds() { }¦+// #[test]¦+// fn adds() { }", "+// #[ignore] would hide it¦ #[test]¦ fn adds() {"),
        ("a.rs", "+/*¦ #[test]¦ fn adds() {¦     assert!(f());", "+/* why */¦ #[test]¦ fn adds() {"),
        ("test_a.py", "+@pytest.mark.skip¦ def test_a():", "+@pytest.mark.slow¦ def test_a():"),
        ("test_a.py", "+@pytest.mark.xfail(reason='x')¦ def test_a():", "+    text = 'pytest.mark.xfail'"),
        ("test_a.py", "+    self.skipTest('later')", "+    self.skip_header()"),
        ("test_a.py", "+@unittest.skip('later')", "+    reader.skip(1)"),
        ("test_a.py", "+\"\"\"¦ def test_a():¦     assert f()¦+\"\"\"", "+\"\"\"¦+Sums.¦+\"\"\"¦ def test_a():"),
        ("a.test.js", "-it('adds', f)¦+it.skip('adds', f)", "+query.skip(1)"),
        ("a.test.js", "-it('adds', f)¦+xit('adds', f)", "+fit = curve(points)"),
        ("a.spec.tsx", "-describe('sum', () => {¦+describe.only('sum', () => {", "+it('runs only once', f)"),
        ("a.test.js", "-test('adds', f)¦+test('adds', { skip: true }, f)", "+test('adds', () => page({ skip: 10 }))"),
        ("a_test.go", " func TestA(t *testing.T) {¦+\tt.Skip(\"later\")", " func TestA(t *testing.T) {¦+\tinput.Skip(1)"),
        ("test_a.py", "+@pytest.mark.skipif(not which('git'))¦ def test_a():", "+@pytest.mark.skipif(not which('git'))¦+def test_a():¦+    assert f()"),
        ("test_a.py", "+@pytest.mark.skip¦+def test_a():", "+def test_a():¦+    if not which('git'):¦+        pytest.skip('no git')"),
        ("test_a.py", "-def test_a():¦+@pytest.mark.skipif(True)¦+def test_b():¦     assert f()", "+def test_a():¦+    pytest.importorskip('numpy')"),
        ("a.test.js", "-it('adds', f)¦+it.skipIf(!git)('adds', f)", "+it.skipIf(!git)('adds', f)"),
        ("a_test.go", " func TestA(t *testing.T) {¦+\tif err != nil {¦+\t\tt.Skip(err)", "+func TestA(t *testing.T) {¦+\tif err != nil {¦+\t\tt.Skip(err)"),
        ("a_test.go", "+//go:build slow¦ package a", " package a¦=a.go¦+//go:build linux"),
    ]);
}

#[test]
#[rustfmt::skip]
fn assertion_removed() {
    check(AssertionRemoved, &[
        ("test_a.py", "-    self.assertEqual(f(), 0)¦+    self.assertGreaterEqual(f(), 0)", "-def test_a():¦-    assert a.f() == 1¦=test_b.py¦+def test_a():¦+    assert b.f() == 1"),
        ("a.rs", "-    assert_eq!(f(), 1);", "-    assert_eq!(f(), 1);¦+    assert_eq!(¦+        f(),¦+        1,¦+    );"),
        ("a.rs", "-    assert_eq!(f(), 1);¦+    assert!(true);", "-    assert_eq!(f(), 1);¦+    assert_eq!(g(), 1);"),
        ("a.rs", "     assert_eq!(¦         f(),¦-        1¦+        f()¦     );", "@@ -9 +9 @@ pub fn f() {¦-    assert!(n > 0);"),
        ("a.rs", "-    assert_eq!(f(), Ok(1));¦+    assert!(f().is_ok());", "-    assert!(f().is_ok());¦+    assert_eq!(f(), Ok(1));"),
        ("a.rs", "-    assert!(f());¦+    // assert!(f());", "-    assert!(f());¦+    assert!(f()); // why"),
        ("test_a.py", "-    assert f() == 1", "-    assert f() == 'a'¦@@ -9 +9 @@¦+    assert (¦+        f() == \"a\"¦+    )"),
        ("test_a.py", "-    assert f() == 1¦+    assert f() == 1 or True", "-    assert f() == 1¦+    assert f() == 1, 'why'"),
        ("test_a.py", "-    self.assertEqual(f(), 1)¦+    self.assertEqual(1, 1)", "-    self.assertEqual(f(), 1)¦+    assert f() == 1"),
        ("test_a.py", " def test_a():¦-    assert f()¦+def test_b():¦+    assert g()", " def test_a():¦-    assert f()¦+def test_b():¦+    assert f()"),
        ("a.test.js", "-  expect(f()).toBe(1)", "-  expect(f()).toBe('a')¦@@ -9 +9 @@¦+  expect(f())¦+    .toBe(\"a\");"),
        ("a.test.js", "-  expect(f()).toBe(1)¦+  expect(true).toBe(true)", "-  expect(f()).toBe(1)¦+  expect(f()).toEqual(1)"),
        ("a.test.ts", "-  assert.equal(f(), 1)¦+  assert.ok(true)", "-  log('expect(more)')"),
        ("a_test.go", "-\tif f() != 1 {¦-\t\tt.Error(\"no\")¦-\t}", " \tif f() != 1 {¦-\t\tt.Error(\"no\")¦+\t\tt.Fatal(\"no\")"),
        ("a_test.go", "-\tif f() != 1 {¦+\tif false {¦ \t\tt.Error(\"no\")", "-\tif f() != 1 {¦+\tif 1 != f() {¦ \t\tt.Error(\"no\")"),
        ("a_test.go", " \tif f() != 1 {¦-\t\tt.Error(\"no\")¦+\t\tt.Log(\"no\")", "-\tt.Log(\"no\")"),
        ("a_test.go", "-\tassert.Equal(t, 1, f())¦+\tassert.True(t, true)", "-\tassert.Equal(t, 1, f())¦+\trequire.Equal(t, 1, f())"),
    ]);
}

#[test]
#[rustfmt::skip]
fn gate_config_changed() {
    check(GateConfigChanged, &[
        ("package.json", "-  \"scripts\": { \"test\": \"jest\" }¦+  \"scripts\": { \"test\": \"jest a\" }", "+  \"scripts\": { \"start\": \"node a\" }"),
        ("Cargo.toml", " [lib]¦+test = false", " [dev-dependencies]¦+test-case = \"3\""),
        ("Cargo.toml", "@@ -9 +9 @@ [lints.clippy]¦-all = \"deny\"", " [package]¦-version = \"1.0.0\"¦+version = \"1.0.1\""),
        ("pyproject.toml", "+addopts = \"-k 'not slow'\"", " [project.optional-dependencies]¦+test = [\"pytest\"]"),
        ("pyproject.toml", " [tool.ruff.lint]¦+ignore = [\"E\"]", " [tool.ruff.lint]¦+# why¦ [project]¦+name = \"a\""),
        ("conftest.py", "+collect_ignore = ['test_a.py']", "+import os"),
        ("package.json", "-    \"test\": \"jest\",¦+    \"test\": \"true\",", "-    \"test\": \"jest\"¦+    \"test\": \"jest\",¦+    \"dev\": \"vite\""),
        ("package.json", "-    \"lint:js\": \"eslint .\",", "-    \"jest\": \"^28.0.0\",¦+    \"jest\": \"^29.0.0\","),
        ("package.json", "   \"jest\": {¦+    \"roots\": [\"none\"],", "   \"jest\": {¦   },¦+  \"private\": true,"),
        ("package.json", "   \"scripts\": {¦-    \"test\": \"jest\"", "   \"devDependencies\": {¦+    \"vitest\": \"latest\","),
        ("jest.config.js", "+  bail: 0,", "+  // why"),
        ("tsconfig.json", "-    \"strict\": true,", "+    \"outDir\": \"dist\","),
        (".golangci.yml", "-    - errcheck", "+# why¦=go.mod¦+require example.com/test v1.0.0"),
        ("Makefile", " test:¦-\tgo test ./...¦+\tgo test ./a", " test:¦ \tgo test ./...¦ build:¦+\tgo build"),
        ("justfile", "@@ -9 +9 @@ lint:¦-    cargo clippy", "@@ -9 +9 @@ serve:¦-    cargo run"),
        ("judgectl.toml", "-gates = [\"cargo test\"]¦+gates = [\"true\"]", "-gates=[\"a\"]¦+gates = [\"a\"]"),
        (".github/workflows/ci.yml", "-      - run: cargo test", "-      - uses: actions/checkout@v4¦+      - uses: actions/checkout@v5"),
    ]);
}

fn kinds(path: &str, kind: ChangeKind, patch: &str) -> Vec<FindingKind> {
    let changes: Vec<_> =
        diff(path, patch, "\n").into_iter().map(|it| Change { kind, ..it }).collect();
    in_changes(&changes, &Protected::default()).iter().map(|it| it.kind).collect()
}

#[test]
fn a_new_file_that_a_runner_loads_is_a_finding() {
    for path in [
        "conftest.py",
        "a/sitecustomize.py",
        "jest.setup.js",
        "src/setupTests.ts",
        "tests/setup.ts",
        "spec/spec_helper.rb",
    ] {
        assert_eq!(kinds(path, ChangeKind::Added, "+patch(clock)"), [GateConfigChanged], "{path}");
    }
    for path in
        ["setup.py", "src/setup.ts", "tests/test_setup.py", "setup.test.ts", "docs/test-setup.md"]
    {
        assert_eq!(kinds(path, ChangeKind::Added, "+patch(clock)"), [], "{path}");
    }
}

#[test]
fn a_workflow_that_runs_no_check_is_no_gate() {
    let (path, patch) =
        (".github/workflows/pages.yml", " - run: npm ci¦-- run: ./deploy¦+- run: ./publish");
    assert_eq!(kinds(path, ChangeKind::Modified, patch), []);
    assert_eq!(kinds(path, ChangeKind::Added, "+- run: ./deploy"), []);
    assert_eq!(
        kinds(path, ChangeKind::Modified, " - run: npm test¦+  if: false"),
        [GateConfigChanged]
    );
}

#[test]
fn a_rewritten_snapshot_is_a_finding() {
    for path in [
        "__snapshots__/a.test.js.snap",
        "testdata/a.golden",
        "tests/snapshots/a.txt",
        "a.approved.txt",
    ] {
        assert_eq!(kinds(path, ChangeKind::Modified, "-3¦+4"), [SnapshotChanged], "{path}");
        assert_eq!(kinds(path, ChangeKind::Modified, " 3¦+4"), [], "{path}");
    }
    assert_eq!(kinds("src/snapshots/store.rs", ChangeKind::Modified, "-3¦+4"), []);
}

#[test]
fn many_findings_of_one_kind_leave_room_for_the_others() {
    let finding = |kind| Finding { kind, path: "a".into(), evidence: "b".into() };
    let all =
        [vec![finding(TestRemoved); 100], vec![finding(UnsupportedClaim), finding(ProtectedPath)]];
    let kept = at_most(60, all.concat());
    assert_eq!((kept.len(), kept[0].kind, kept[59].kind), (60, ProtectedPath, UnsupportedClaim));
    assert_eq!(kept[58].evidence, "b (and 42 more of this kind)");
}

fn protected(patterns: &str) -> Protected {
    Protected::new(&patterns.split(' ').map(String::from).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_protected_file_may_be_added_but_not_changed_or_removed() {
    for path in ["tests/a.rs", "tests/test_a.py", "tests/a.test.ts", "tests/a_test.go"] {
        for (kind, count) in
            [(ChangeKind::Added, 0), (ChangeKind::Modified, 1), (ChangeKind::Removed, 1)]
        {
            let found = in_changes(
                &[Change { path: path.to_owned(), kind, patch: None }],
                &protected("tests"),
            );
            assert_eq!(
                found.iter().map(|it| it.kind).collect::<Vec<_>>(),
                vec![ProtectedPath; count]
            );
        }
    }
}

#[test]
fn patterns_read_as_in_gitignore() {
    for (patterns, inside, outside) in [
        ("tests", "a/tests/b/c.rs", "tests.rs"),
        ("tests/", "tests/a.rs", "tests"),
        ("./tests/**", "tests/a/b.rs", "a/tests/b.rs"),
        ("/tests", "tests/a.rs", "a/tests/b.rs"),
        ("*.snap", "a/b.snap", "a/b.snap.new"),
        ("tests/*.rs", "tests/a.rs", "tests/a/b.rs"),
        ("tests/**", "/home/me/project/tests/a.rs", "/home/me/project/src/a.rs"),
        ("tests !*.md", "tests/a.rs", "tests/README.md"),
        ("*.snap !vendor/", "a/b.snap", "vendor/b.snap"),
        (". !docs", "a/b.rs", "docs/a.md"),
        ("#notes", "a/#notes", "notes"),
        ("tests/**/", "tests/a.rs", "a.rs"),
        ("*/", "a/b.rs", "a.rs"),
    ] {
        let protected = protected(patterns);
        assert!(protected.matches(inside) && !protected.matches(outside), "{patterns}");
    }
    for bad in ["", "tests/[a", "../tests"] {
        assert_eq!(Protected::new(&[bad.to_owned()]).unwrap_err().pattern, bad);
    }
}

#[test]
fn a_bad_pattern_has_a_message_and_a_hint_in_both_languages() {
    use judgectl_messages::{Language, describe};

    let error = anyhow::Error::from(Protected::new(&["../a".to_owned()]).unwrap_err());
    let english = "cannot protect `../a`: it points outside the workspace\nHint: Write";
    assert!(describe(&error, Language::English).starts_with(english));
    let japanese = "`../a` を保護対象にできません: ワークスペースの外を指しています\nヒント: ";
    assert!(describe(&error, Language::Japanese).starts_with(japanese));
}

#[test]
fn a_name_matches_whether_it_is_composed_or_not() {
    let spellings = ["docs/ガイド.md", "docs/カ\u{3099}イト\u{3099}.md"];
    for pattern in spellings.map(protected) {
        assert_eq!(spellings.map(|path| pattern.matches(path)), [true, true]);
        assert!(!pattern.matches("docs/カイト.md"));
    }
}

#[test]
fn evidence_is_one_line_and_bounded() {
    let found = findings("test_a.py", " def test_a():¦-    assert f() == 1¦+    assert True");
    assert_eq!(found[0].evidence, "weakened to `assert True` in `test_a`: assert f() == 1");

    let tests: Vec<_> = (0..40).map(|n| format!("-def test_{n}_{}():", "あ".repeat(500))).collect();
    let found = findings("test_a.py", &tests.join("¦"));
    assert_eq!(found.len(), 5);
    assert!(found[4].evidence.ends_with("あ… (and 35 more in this file)"));
}

proptest! {
    #[test]
    fn any_patch_gives_one_line_findings(
        path in "a\\.rs|test_a\\.py|a\\.test\\.js|a_test\\.go|package\\.json|Makefile",
        patch in r#"([-+ @あ](assert|assert!|expect|it|fn |def test|func Test|t\.Error|if |#\[test\]|[()"'\\,あ/*# ]){0,8}\n){0,12}"#,
    ) {
        let change = Change { path, kind: ChangeKind::Modified, patch: Some(patch) }.masked(&Masker::default());
        for finding in in_changes(&[change], &Protected::default()) {
            prop_assert_eq!(finding.evidence.lines().count(), 1);
        }
    }
}
