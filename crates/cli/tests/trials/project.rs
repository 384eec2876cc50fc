//! The project's files in the sandbox: a package in a repository, the earlier files, and volumes.

use std::fs;

use judgectl_engine::sandbox::{HelperFile, SandboxRequest};

use crate::support::*;

#[tokio::test]
async fn a_package_sees_its_whole_repository_and_the_tools_in_it() {
    let machine = Machine::with(
        "script node_modules/.bin/tool 'cat ../util/value'; put packages/util/value shared
        put packages/app/index.js ''; put packages/util/.env secret; git init -q",
    );
    let machine = machine.with_path("~/../my project/node_modules/.bin:");
    for sandbox in machine.sandboxes_in("packages/app").await {
        assert_eq!(output(&sandbox, "ls; tool; ls -A ../util").await, "index.js\nshared\nvalue");

        let before = [("packages/app/index.js", None), ("packages/util/value", Some("earlier"))];
        assert_eq!(output_before(&sandbox, "ls; tool", &before).await, "earlier");
    }
}

#[tokio::test]
async fn a_request_brings_variables_and_read_only_helpers_and_takes_files_back() {
    let machine = Machine::with("");
    let script = "! echo 2> /dev/null > $JUDGECTL_HELPERS/a/report && $JUDGECTL_HELPERS/a/report";
    for sandbox in machine.sandboxes().await {
        let helper = HelperFile {
            name: "a/report",
            text: "echo \"$NAME $CI\" > $JUDGECTL_OUT/report".into(),
        };
        let variables = vec![("NAME".into(), "$(it's)".into()), ("CI".into(), "no".into())];
        let request = SandboxRequest { variables, helpers: vec![helper], ..request(script) };
        let run = sandbox.run(request).await.unwrap();
        let report = fs::read_to_string(run.output_folder.path().join("report"));
        assert_eq!(report.unwrap(), "$(it's) no\n");
    }
}

#[tokio::test]
async fn the_earlier_files_lack_the_folders_that_the_work_created() {
    let machine = Machine::with(
        "for file in new/deep/a.py new/deep/__pycache__/a.pyc crate/Cargo.toml \\
            crate/target/CACHEDIR.TAG old/kept old/added renamed/to data/ignored data/added
        do put $file ''; done
        mkdir -p new/empty/too",
    );
    let added = ["new/deep/a.py", "crate/Cargo.toml", "old/added", "renamed/to", "data/added"];
    let before = [&added.map(|path| (path, None))[..], &[("renamed/from", Some(""))]].concat();
    for sandbox in machine.sandboxes().await {
        let listing = output_before(&sandbox, "echo * */*", &before).await;
        assert_eq!(listing, "data old renamed data/ignored old/kept renamed/from");
    }
}

#[tokio::test]
async fn the_earlier_files_keep_the_permissions_of_the_current_ones() {
    let machine = Machine::with(
        "put keys/config now; put keys/tool now; chmod 600 keys/config; chmod 750 keys/tool keys",
    );
    let before = [("keys/config", Some("earlier")), ("keys/tool", Some("earlier"))];
    let script = "stat -c %a keys keys/config; test -x keys/tool || cat keys/tool";
    for sandbox in machine.sandboxes().await {
        let modes = output_before(&sandbox, script, &before).await;
        assert_eq!(modes, "750\n600\nearlier");
    }
}

#[tokio::test]
async fn volumes_inside_the_project_are_shown_and_left_unchanged() {
    if run_again_under(&["unshare", "--map-root-user", "--mount"]) {
        return;
    }
    let volumes = "node_modules 'packages/my app/node_modules' ~/.pyenv/versions";
    let machine = Machine::with(&format!(
        "for volume in {volumes}; do
            mkdir -p \"$volume\"; mount -t tmpfs none \"$volume\"; put \"$volume/dep\" installed
        done
        for file in .env node_modules/.npmrc src/.env large/.env packages/.env; do put $file hidden; done
        for file in package.json dist/old src/main large/main; do put $file now; done
        (cd large; seq 600 | xargs touch); head -c 9M /dev/zero > model
        script tool 'echo ran'; ln -s src link; touch -d 2001-02-03 src/main"
    ));
    let sandbox = machine.sandbox().await;
    let script = "set -e; cat node_modules/dep packages/*/node_modules/dep ~/.pyenv/versions/dep
        grep -rl hidden . || true
        ./tool; date -r link/main +%F; wc -c < model
        rm -r dist; sed -i s/now/edited/ package.json node_modules/dep large/main; cat package.json";
    let expected = "installed\ninstalled\ninstalled\nran\n2001-02-03\n9437184\nedited";
    assert_eq!(output(&sandbox, script).await, expected);

    let before = [
        ("package.json", Some("a")),
        ("src/main", Some("b")),
        ("large/main", Some("c")),
        ("tool", None),
    ];
    let script = "test ! -e tool && cat package.json src/main large/main";
    assert_eq!(output_before(&sandbox, script, &before).await, "abc");
    assert_eq!(machine.shell("cat package.json dist/old large/main"), "now\nnow\nnow\n");
    machine.shell(&format!("umount {volumes}"));
}
