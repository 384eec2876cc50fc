//! Tests that run build output or an installed copy are run on the source as it is.

use serde_json::json;

use crate::projects::*;
use crate::support::*;

fn built_package() -> judgectl_testkit::Sandbox {
    let package = r#"{"main": "dist/total.js",
        "scripts": {"build": "mkdir -p dist && cp src/* dist", "test": "node --test"}}"#;
    let test = "const total = require('../dist/total.js')
        require('node:test')('adds', () => require('node:assert').equal(total(1, 2), 3))
        require('node:test')('loads', () => {})";
    let sandbox = project_of(&[
        (".gitignore", "dist\n"),
        ("package.json", package),
        ("src/total.js", "module.exports = (a, b) => a + b\n"),
        ("test/total.test.js", test),
    ]);
    shell(&sandbox, "npm run build");
    sandbox
}

#[test]
fn a_regression_blocks_whether_the_output_is_stale_or_rebuilt() {
    for (options, then) in
        [("--protect 'test/**'", "true"), ("", "npm test"), ("", "npm run build")]
    {
        let sandbox = built_package();
        let mut host = start(&sandbox, options);
        agent_runs(&mut host, "sed -i 's/a + b/a - b/' src/total.js");
        let tests = tests_after(&sandbox, &mut host, then, "work_remains");
        assert_eq!(tests["newly_failing"], json!(["test/total.test.js::adds"]), "{then}");
        tests_after(&sandbox, &mut host, "sed -i 's/a - b/b + a/' src/total.js", "released");
    }
}

#[test]
fn a_check_rebuilds_the_starts_files_too() {
    let sandbox = built_package();
    shell(&sandbox, "sed -i 's/a + b/a - b/' src/total.js; npm run build");
    let tests = &check(&sandbox)["tests"][0];
    assert_eq!(tests["newly_failing"], json!(["test/total.test.js::adds"]));
    assert_eq!(tests["build"], "npm run build");
}

#[test]
fn a_package_that_is_installed_as_a_copy_is_tested_from_its_source() {
    let sandbox = project_of(&[
        (".gitignore", ".venv\n__pycache__\n.pytest_cache\n"),
        ("pyproject.toml", "[project]\nname = 'shop'\n[tool.pytest.ini_options]\n"),
        ("src/shop/__init__.py", SHOP),
        ("tests/test_total.py", TEST_TOTAL),
    ]);
    shell(
        &sandbox,
        r#"python3 -m venv --without-pip --system-site-packages .venv
        printf '#!/bin/sh\nexec .venv/bin/python -m pytest "$@"\n' > .venv/bin/pytest; chmod +x .venv/bin/pytest
        packages=$(echo .venv/lib/*/site-packages); cp -r src/shop $packages; mkdir $packages/shop-1.dist-info
        printf 'Name: shop\nVersion: 1\n' > $packages/shop-1.dist-info/METADATA
        echo shop/__init__.py,, > $packages/shop-1.dist-info/RECORD
        echo "{\"url\": \"file://$PWD\", \"dir_info\": {}}" > $packages/shop-1.dist-info/direct_url.json"#,
    );
    let mut host = start(&sandbox, "");
    agent_runs(&mut host, &BREAK_TOTAL.replace("shop.py", "src/shop/__init__.py"));
    let tests = tests_after(&sandbox, &mut host, ".venv/bin/pytest", "work_remains");
    assert_eq!(tests["newly_failing"], json!(["tests/test_total.py::test_total"]));
}
