//! Tests with a real browser. They fail if none is installed.

mod harness;

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::thread;
use std::time::Duration;

use judgectl_browser::Outcome::{Failed, Passed};

use crate::harness::{Workspace, assert_contains};

const TODO_APP: &str = include_str!("todo.html");
const TODO_STEPS: &str = "\
    type 'New task' Buy milk!
    click Add
    type input 牛乳を買う
    press Enter
    expect Buy milk! 牛乳を買う
    reload
    expect Buy milk! 牛乳を買う";

#[test]
fn an_app_that_keeps_its_items_passes() {
    let workspace = Workspace::new();
    let output = workspace.run_on(TODO_APP, TODO_STEPS, Passed);
    assert_contains(&output, &["ok line 3: click Add -> <button>Add", "end.png, 1280x720"]);
    assert!(workspace.picture("end.png").starts_with(b"\x89PNG"));
}

#[test]
fn an_app_that_loses_its_items_fails_after_the_reload() {
    let workspace = Workspace::new();
    let app = TODO_APP.replace("localStorage.setItem", "sessionStorage.setItem");
    let output = workspace.run_on(&app, &format!("{TODO_STEPS}\neval 'not reached'"), Failed);
    let (_, report) = output.split_once("ok line 7: reload\n").unwrap();
    assert_eq!(
        report,
        "FAILED line 8: expect Buy milk! 牛乳を買う\n\
         cause: the page does not show this text\n\
         visible text: Add\n\
         screenshot: failure.png, 1280x720\n"
    );
}

#[test]
fn fills_in_a_form() {
    let steps = "\
        type Name Ada
        type Note ''
        type 'Due date' 2030-01-31
        select Size Large
        click I agree
        dblclick Rename me
        hover #menu
        click Settings
        click Save
        expect Saved
        expect Editing
        size 400 300
        assert innerWidth === 400
        eval [person.value, note.value, due.value, size.value, agree.checked, location.hash]
        eval Promise.resolve({ answer: 42 })
        eval await Promise.resolve(NaN)";
    let output = Workspace::new().run_on(include_str!("form.html"), steps, Passed);
    let values = r##"-> ["Ada","","2030-01-31","l",true,"#settings"]"##;
    assert_contains(&output, &[values, r#"-> {"answer":42}"#, "-> NaN"]);
}

#[test]
fn sees_only_the_text_that_a_person_would_see() {
    let html = "<p>On<b>e</b><br>two</p><p hidden>hidden</p><p style='opacity: 0'>transparent</p>
        <p style='visibility: hidden'>invisible</p><noscript>fallback</noscript>
        <select><option>three<option>unselected</select><input value=typed>
        <details><summary>four</summary>closed</details>
        <div><template shadowrootmode=open>five <slot></slot></template>six</div>";
    let output = Workspace::new().run_on(html, "expect-no One two three four five six", Failed);
    assert_contains(&output, &["visible text: One two three four five six\n"]);
}

#[test]
fn a_covered_button_cannot_be_clicked() {
    let html = "<button>Pay</button><div id=veil style='position: fixed; inset: 0'></div>";
    let output = Workspace::new().run_on(html, "click Pay", Failed);
    assert_contains(&output, &["cause: <button>Pay is covered by <div#veil>"]);
}

#[test]
fn a_promise_of_a_falsy_value_fails_an_assertion() {
    let output = Workspace::new().run_on("", "assert Promise.resolve(0)", Failed);
    assert_contains(&output, &["cause: the value is 0"]);
}

#[test]
fn waits_for_a_server_and_reports_http_errors() {
    let workspace = Workspace::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let signal = workspace.path("pictures/started.png");
    thread::spawn(move || {
        // The delay counts from the browser's start, however long that takes.
        while !signal.exists() {
            thread::sleep(Duration::from_millis(20));
        }
        thread::sleep(Duration::from_secs(1));
        for stream in TcpListener::bind(address).unwrap().incoming().flatten() {
            thread::spawn(move || respond(&stream));
        }
    });
    let steps = format!(
        "open about:blank
         screenshot started
         open http://{address}/
         expect 200 OK
         open {address}/missing"
    );
    let output = workspace.run(&steps, Passed);
    let report = format!(
        "request failed: http://{address}/missing: the server responded with a status of 404"
    );
    assert_contains(&output, &[&report]);
    assert!(!output.contains("favicon") && !output.contains("REFUSED"), "{output}");
}

/// Answers a request with a page that shows its status, which is 404 for every path but `/`.
fn respond(mut stream: &TcpStream) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let is_root = head.first().is_some_and(|line| line.starts_with("GET / "));
    let status = if is_root { "200 OK" } else { "404 Not Found" };
    let _ = write!(stream, "HTTP/1.0 {status}\r\nContent-Type: text/html\r\n\r\n<p>{status}");
}

#[test]
fn prints_errors_but_not_other_console_messages() {
    let html = "<img src=missing.png><script>
        console.log('routine');
        console.warn('low on %s', 'milk', { left: 1 });
        console.error('out of milk');
        Promise.reject(new Error('rejected'));
        undefinedFunction();
    </script>";
    let output = Workspace::new().run_on(html, "", Passed);
    let messages = [
        "console warning: low on milk {left: 1}",
        "console error: out of milk",
        "uncaught exception: Error: rejected",
        "uncaught exception: ReferenceError: undefinedFunction is not defined at file://",
        "missing.png: net::ERR_FILE_NOT_FOUND",
    ];
    assert_contains(&output, &messages);
    assert!(!output.contains("routine"), "{output}");
}

#[test]
fn accepts_dialogs() {
    let html = r#"<script>alert("Hello")</script>
        <button onclick="if (confirm('Sure?')) this.after(prompt('Name?', 'Ada'))">Go</button>"#;
    let output = Workspace::new().run_on(html, "click Go\nexpect Ada", Passed);
    let messages = [
        "alert dialog accepted: Hello",
        "confirm dialog accepted: Sure?",
        "prompt dialog accepted: Name?",
    ];
    assert_contains(&output, &messages);
}

#[test]
fn only_a_screenshot_reveals_white_text_on_white() {
    let workspace = Workspace::new();
    let steps = "\
        expect Total
        screenshot white
        eval total.style.color = 'black'
        screenshot black
        eval total.remove()
        screenshot empty";
    workspace.run_on("<p id=total style='color: white'>Total</p>", steps, Passed);
    assert!(workspace.picture("white.png") == workspace.picture("empty.png"));
    assert!(workspace.picture("white.png") != workspace.picture("black.png"));
    assert!(!workspace.path("pictures/end.png").exists());
}

#[test]
fn screenshots_are_bounded_and_stay_in_their_folder() {
    let html = "<body style='margin: 0; height: 9000px'>";
    let steps = "size 200 200\nscreenshot ../a/b.png\nscreenshot a b";
    let output = Workspace::new().run_on(html, steps, Passed);
    assert_contains(&output, &["-> a-b.png, 200x4000, cut from 200x9000", "-> a-b-2.png"]);
}

#[test]
fn steps_are_parsed_before_the_browser_starts() {
    let error = Workspace::new().run_with(Path::new("/missing"), "open a\ntap b").unwrap_err();
    assert_contains(&error.to_string(), &["line 2: unknown step `tap`"]);
}

#[test]
fn says_why_the_browser_did_not_start() {
    let workspace = Workspace::new();
    let program = workspace.program("echo 'a library is missing' >&2; exit 127");
    let error = workspace.run_with(&program, "open about:blank").unwrap_err();
    assert_contains(&error.to_string(), &["exit 127", "a library is missing"]);
}

#[cfg(target_os = "linux")]
#[test]
fn leaves_no_process_and_no_profile() {
    let workspace = Workspace::new();
    let record = workspace.path("folder");
    let program = workspace.program(&format!(
        r#"printf %s "$TMPDIR" > '{}'; exec '{}' "$@""#,
        record.display(),
        harness::installed_browser().display()
    ));
    workspace.run_with(&program, "open about:blank").unwrap();

    // Every process of the browser has this folder in its arguments.
    let folder = std::fs::read_to_string(record).unwrap();
    assert!(!Path::new(&folder).exists());
    for process in judgectl_sys::files::entries(Path::new("/proc")) {
        let arguments = std::fs::read_to_string(process.join("cmdline")).unwrap_or_default();
        assert!(!arguments.contains(&folder), "{arguments}");
    }
}
