//! The npm packages and the marketplace entry, from a registry on loopback, in a home with no Rust.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::thread;

use judgectl_testkit::{ALLOW_TOOLS, Api, Role, Sandbox, Script, repository};
use serde_json::{Value, json};

use crate::common::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packs the binary that `JUDGECTL_PACKAGED` names, and returns a home whose npm uses a registry of
/// those packages.
fn new_home(api: &Api) -> (Sandbox, PathBuf) {
    let mut sandbox = sandbox_with_stand_ins(api);
    fs::remove_file(sandbox.bin().join("judgectl")).unwrap();
    sandbox = sandbox.with_program("npm", which::which("npm").unwrap());
    let binary = std::env::var_os("JUDGECTL_PACKAGED").unwrap();
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    let target = format!("{}-{system}", std::env::consts::ARCH);
    let dist = sandbox.root().join("dist");
    let pack = sandbox.command(repository().join("scripts/package-npm")).arg(binary);
    pack.args([&target, VERSION]).arg(&dist).run().assert_code(0);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let registry = format!("http://{}", listener.local_addr().unwrap());
    let settings = format!(
        "registry={registry}\nprefix={}\naudit=false\nupdate-notifier=false\n",
        sandbox.root().display()
    );
    sandbox.write(sandbox.home().join(".npmrc"), settings);
    let served = dist.clone();
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| serve(&client, &served, &registry))
    });
    (sandbox, dist)
}

/// Answers one request for a package's description, or for its archive.
fn serve(mut client: &TcpStream, dist: &Path, registry: &str) {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let name = head
        .first()
        .and_then(|line| line.split(' ').nth(1)?.rsplit('/').next())
        .unwrap_or_default();
    let describe = || {
        let file = format!("{name}-{VERSION}.tgz");
        let mut tar = std::process::Command::new("tar");
        let manifest =
            tar.arg("-xzOf").arg(dist.join(&file)).arg("package/package.json").output().ok()?;
        let mut manifest: Value = serde_json::from_slice(&manifest.stdout).ok()?;
        manifest["dist"] = json!({"tarball": format!("{registry}/{name}/-/{file}")});
        let package = json!({"name": name, "dist-tags": {"latest": VERSION}, "versions": {VERSION: manifest}});
        Some(package.to_string().into_bytes())
    };
    let body = fs::read(dist.join(name)).ok().or_else(describe);
    let (status, body) = body.map_or((404, b"{}".into()), |body| (200, body));
    let head = format!(
        "HTTP/1.1 {status} Local\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    client.write_all(&[head.as_bytes(), &body].concat()).ok();
}

fn two_rounds() -> Api {
    Script::new().with(Role::Agent, real_work).judges([NG, OK]).start()
}

#[test]
#[ignore = "scripts/test-packages builds the binary for it"]
fn the_npm_package_installs_and_its_hooks_need_nothing_of_npm() {
    let api = two_rounds();
    let (sandbox, dist) = new_home(&api);
    sandbox.command("npm").args(["install", "--global", "judgectl"]).run().assert_code(0);
    sandbox.judgectl(["install"]).run().assert_code(0);

    let modules = sandbox.root().join("lib/node_modules");
    fs::remove_dir_all(modules.join("judgectl/node_modules")).unwrap();
    sandbox
        .judgectl(["status"])
        .run()
        .assert_code(2)
        .assert_says("is missing. Install judgectl again");
    sandbox.claude(["-p", "/judge write it"]).args(ALLOW_TOOLS).run().assert_code(0);

    // The README's command, for packages that are in no registry.
    let from_files = "npm install --global --offline \"$0\"/*.tgz";
    sandbox.command("sh").args(["-c", from_files]).arg(dist).run().assert_code(0);
    let report = status(&sandbox);
    assert_eq!(json!([report["outcome"], report["round"]]), json!(["met", 2]));
}

#[test]
#[ignore = "scripts/test-packages builds the binary for it"]
fn the_marketplace_entry_brings_its_binary_and_refuses_a_goal_without_it() {
    let api = two_rounds();
    let (sandbox, dist) = new_home(&api);
    let add = sandbox.claude(["plugin", "marketplace", "add"]).arg(dist.join("marketplace"));
    add.run().assert_code(0);
    sandbox.claude(["plugin", "install", "judgectl@judgectl"]).run().assert_code(0);
    let judge = || sandbox.claude(["-p", "/judge write it"]).args(ALLOW_TOOLS).run();
    judge().assert_code(0);

    let plugin = sandbox.home().join(".claude/plugins/cache/judgectl/judgectl").join(VERSION);
    let judgectl = |args: &[&str]| sandbox.command(plugin.join("bin/judgectl")).args(args).run();
    let report = judgectl(&["status", "--format", "json"]).json();
    assert_eq!(json!([report["outcome"], report["round"]]), json!(["met", 2]));
    judgectl(&["doctor"]).assert_code(0).assert_says("mod and binary are both");

    fs::remove_dir_all(plugin.join("node_modules")).unwrap();
    judge().assert_says("is missing. Install judgectl again");
    assert_eq!(api.prompts().len(), 2);
}
