//! Config files that use every key of their release.

use judgectl_testkit::{FakeHost, ToolStatus};
use serde_json::{Value, json};

use super::fixtures::{export, fixture};
use crate::support::Court;

/// Works on a goal under the config, checks the keys of version 1, and returns the frozen terms.
fn terms_under(config: &str) -> Value {
    let court = Court::in_repository(&[("a.txt", "helo\n"), ("tests/expected.txt", "hello\n")]);
    court.config(&court.read(fixture(config)));
    let mut host = FakeHost::open(&court);
    host.type_line("/judge Greet the reader");
    assert_eq!(host.bash_approved("git push --force").status, ToolStatus::Denied);
    host.write("a.txt", "hello\n");
    host.stop("Done.");

    let notified: Value = serde_json::from_str(&court.read("../home/outcome.json")).unwrap();
    assert_eq!(notified["outcome"], "met");
    let terms = export(&court)["legs"][0]["terms"].take();
    assert_eq!(terms["gates"], json!(["test -s a.txt"]));
    assert_eq!(terms["protect"], json!(["tests/**"]));
    assert_eq!(terms["panel"][0]["name"], "first");
    assert_eq!(terms["language"], "ja");
    assert_eq!(terms["limits"]["rounds"], 4);
    assert_eq!(terms["limits"]["seconds"], 5400);
    assert_eq!(terms["limits"]["usd"], 2.5);
    assert_eq!(terms["limits"]["packet_bytes"], 32768);
    terms
}

#[test]
fn a_config_of_version_1_applies() {
    assert_eq!(terms_under("v1/config.toml")["trials"], "on");
}

#[test]
fn a_config_of_version_2_applies() {
    assert_ne!(terms_under("v2/config.toml")["trials"], "on");
}
