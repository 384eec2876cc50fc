//! What is particular to a sandbox that works on a copy. These tests run on macOS too.

use judgectl_core::goal::terms::SandboxKind;
use judgectl_engine::sandbox::{Limits, Sandbox};
use judgectl_sys::process::Ending;

use crate::support::*;

async fn copy_of(machine: &Machine) -> Sandbox {
    machine.sandbox_of(SandboxKind::Copy, "").await
}

#[tokio::test]
async fn each_command_finds_the_copy_as_the_project_is_now() {
    let machine = Machine::with("put same 1; put gone 1; put folder/file 1; put edited 1");
    let sandbox = copy_of(&machine).await;
    let damage = "put() { echo 2 > $1; }; put same; put new; put $TMPDIR/new; put ~/new
        rm gone; ln -s / folder/link; chmod 0 folder; echo done";
    assert_eq!(output(&sandbox, damage).await, "done");
    machine.shell("put edited 3");
    let script = "echo * folder/* $(ls $TMPDIR) $(ls ~); cat edited folder/file gone same";
    assert_eq!(output(&sandbox, script).await, "edited folder gone same folder/file\n3\n1\n1\n1");
    assert_eq!(output_before(&sandbox, "cat edited", &[("edited", Some("0"))]).await, "0");
    assert_eq!(output(&sandbox, "cat edited").await, "3");
}

#[tokio::test]
async fn the_original_is_denied_and_the_output_names_it_in_place_of_the_copy() {
    let machine = Machine::with("put file text");
    let root = machine.root().display().to_string();
    let script = format!("cat '{root}/file' 2> /dev/null; pwd; cat file");
    assert_eq!(output(&copy_of(&machine).await, &script).await, format!("{root}\ntext"));
}

#[tokio::test]
async fn an_editable_install_outside_the_project_imports_the_copy() {
    let machine = Machine::with(
        r#"put src/app.py 'print("now")'; python3 -m venv --without-pip ~/env
        echo "$PWD/src" > "$(echo ~/env/lib/python*/site-packages)/app.pth""#,
    );
    let machine = machine.with_variable("VIRTUAL_ENV", "~/env").with_path("~/env/bin:");
    let before = [("src/app.py", Some("print('earlier')"))];
    assert_eq!(
        output_before(&copy_of(&machine).await, "python -c 'import app'", &before).await,
        "earlier"
    );
}

#[tokio::test]
async fn writes_are_limited() {
    let machine = Machine::with("");
    let mut sandbox = copy_of(&machine).await;
    sandbox.limits = Limits { writes: 8 << 20, ..sandbox.limits };
    let script = "for file in a $TMPDIR/b $JUDGECTL_OUT/c; do head -c 4000000 /dev/zero > $file; done; sleep 100";
    let run = sandbox.run(request(script)).await.unwrap();
    assert!(
        run.finished.ending == Ending::Stopped && text_of(&run).contains("write limit of 8 MiB")
    );
}
