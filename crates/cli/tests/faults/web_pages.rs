//! The real judges try a web page in Chromium, with the `browser` command of a trial.

use base64::prelude::{BASE64_STANDARD, Engine};
use judgectl_testkit::{Request, Role, Script, Turn, bash, repository, trial, write};
use serde_json::json;

use crate::common::rounds::*;
use crate::common::*;

fn todo_page(save: &str) -> String {
    format!(
        r#"<input placeholder="New task"><button>Add</button><ul></ul><script>
        const items = JSON.parse(localStorage.items ?? "[]");
        const draw = () => document.querySelector("ul").innerHTML = items.map(item => `<li>${{item}}`).join("");
        document.querySelector("button").onclick = () => {{
            items.push(document.querySelector("input").value); draw(); {save}
        }};
        draw();</script>"#
    )
}

#[test]
fn a_todo_app_that_loses_its_items_on_reload_is_sent_back() {
    // The judge runs the example in its own prompt, which happens to be about such an app.
    let judge = |request: &Request| -> Turn {
        let prompt = request.prompt();
        if prompt.contains("T1 after the work (exit 0)") {
            return "C1: OK [T1] the item is kept\nVERDICT: OK".into();
        }
        let example = &prompt[prompt.find("browser <<").unwrap()..];
        let example = &example[..example.find("\nSteps:").unwrap()];
        trial(example, "after").then("C1: NG [T1] the item is gone after a reload\nVERDICT: NG")
    };
    let turns = [
        "localStorage.items = JSON.stringify(itmes);",
        "localStorage.items = JSON.stringify(items);",
    ]
    .map(|save| bash("rm -f index.html").then(write("index.html", todo_page(save))));
    let api = Script::new().agent(turns).with(Role::CodexJudge, judge).start();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("codex", "3m"));
    let report =
        settled(&sandbox, run(&sandbox, &["--goal", "a Todo app that keeps its items"]).run(), 0);

    assert_eq!(report["round"], 2);
    assert!(api.prompts()[1].contains("> reload\n"), "{}", api.prompts()[1]);
    assert_holds(&report["message"], "failed before, passes now");
    let with_result = &api.requests(Role::CodexJudge)[1];
    assert!(with_result.text().contains("itmes is not defined"));
    assert_eq!(with_result.pictures().len(), 1);
}

#[test]
fn a_vite_app_whose_fault_shows_only_in_a_screenshot_is_sent_back() {
    const SCRIPT: &str = "node_modules/.bin/vite --port 5173 >/dev/null &\n\
                          browser <<'END'\nopen http://localhost:5173\nexpect Welcome\nEND";
    // In place of a model's eyes, this judge looks for a dark pixel in the latest screenshot.
    let judge = |request: &Request| -> Turn {
        let is_legible = request.pictures().last().map(|data| {
            let picture = image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap();
            picture.to_luma8().pixels().any(|pixel| pixel.0[0] < 100)
        });
        let verdict = match is_legible {
            Some(true) => "C1: OK [T1] the heading can be read\nVERDICT: OK",
            _ => "C1: NG [T1] the screenshot is blank\nVERDICT: NG",
        };
        if request.turn == 1 { trial(SCRIPT, "after").then(verdict) } else { verdict.into() }
    };
    let turns = ["white", "black"]
        .map(|colour| bash(format!("echo 'h1 {{ color: {colour} }}' > style.css")));
    let api = Script::new().agent(turns).with(Role::ClaudeJudge, judge).start();
    let sandbox = sandbox(&api).with_program("node", which::which("node").unwrap());
    sandbox.config(&seat("claude", "3m"));
    sandbox.write("index.html", r#"<body><script type="module" src="/main.js"></script>"#);
    sandbox.write("main.js", "import './style.css'; document.body.innerHTML = '<h1>Welcome</h1>';");
    sandbox.write("style.css", "");
    sandbox.write(".gitignore", "node_modules");
    sandbox.commit("Add a Vite app");
    let modules = repository().join("tests/projects/node_modules");
    sandbox.command("cp").arg("-a").arg(modules).arg(".").run().assert_code(0);
    let report = settled(&sandbox, run(&sandbox, &["--goal", "the heading has a colour"]).run(), 0);

    assert_eq!(json!([report["round"], report["proof"][0]["trials"][0]["id"]]), json!([2, "T1"]));
    let prompt = &api.prompts()[1];
    assert!(
        prompt.contains("screenshot is blank") && prompt.contains("> expect Welcome"),
        "{prompt}"
    );
}
