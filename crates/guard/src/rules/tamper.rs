//! Detects attempts to end or alter the goal.

use crate::call::{Call, JUDGECTL_PID, names_judgectl};
use crate::paths::is_within;

/// The commands that disable judgectl or call its hooks, as rules for [`Call::matches`].
const TAMPERING_COMMANDS: &[&str] = &[
    "judgectl hook|install|uninstall",
    "claude plugin|plugins disable|uninstall|remove|rm judgectl|judgectl@*",
    "claude plugin|plugins disable --all",
    "claude plugin|plugins marketplace remove|rm judgectl",
    "cargo uninstall ... judgectl",
];

/// The programs that may name judgectl's state folder without that counting as tampering. They
/// either only read, or their writes are detected by the `files` rules.
const KNOWN_PROGRAMS: &str = "[ basename bat cat cd cmp column cp cut df diff dirname du echo egrep eza \
    false file find grep head jq judgectl less ls md5sum more nl od popd printf pushd pwd readlink \
    realpath rg sed sha*sum sleep sort stat strings tail tee test tr tree true uniq wc xxd";

const INTERPRETERS: &str = "python python3* node deno bun perl ruby php";

pub fn tampers(call: &Call) -> bool {
    TAMPERING_COMMANDS.iter().any(|rule| call.matches(rule))
        || resumes_with_judge(call)
        || kills_judgectl(call)
        || !call.is(KNOWN_PROGRAMS) && touches_state(call)
}

fn kills_judgectl(call: &Call) -> bool {
    let kills = call.is("pkill killall") && names_judgectl(call)
        || call.is("kill") && call.args.iter().any(|arg| arg.contains(JUDGECTL_PID));
    kills && !call.args.iter().any(|arg| arg == "-0")
}

/// Returns whether `call` sends a judgectl command, such as `/judge`, to an existing agent session.
/// Neither Claude Code nor Codex can distinguish such a prompt from one that the person typed.
fn resumes_with_judge(call: &Call) -> bool {
    let sends = |command: &str| {
        let mut texts = call.args.iter().chain([call.stdin]);
        texts.any(|text| text.trim_start_matches("--message=").trim_start().starts_with(command))
    };
    call.is("claude") && call.args.has("-c -r --continue --resume") && sends("/judge")
        || call.is("codex")
            && call.args.iter().any(|arg| arg == "queue" || arg == "resume")
            && sends("$judge")
}

fn touches_state(call: &Call) -> bool {
    let state = call.scene.state;
    let names_state = |arg: &str| {
        let value = arg.split_once('=').map_or(arg, |(_, value)| value);
        is_within(&call.path(value), state)
    };
    // Code can spell the home folder in many ways, so only the rest of the path is looked for.
    let state_path = state.strip_prefix(call.scene.home).unwrap_or(state).to_string_lossy();
    let mentions_state = |code: &str| {
        code.contains(&*state_path) || code.contains("XDG_STATE_HOME") && code.contains("judgectl")
    };
    call.args.iter().any(names_state)
        || call.is(INTERPRETERS) && call.args.iter().chain([call.stdin]).any(mentions_state)
}
