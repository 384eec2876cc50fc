//! Finds the files that a shell command visibly writes.

use judgectl_shell::outline::SimpleCommand;
use judgectl_shell::word::rough_words;

use crate::paths::{is_build_output, is_source};

/// Returns the paths that `command` writes through redirections, `tee` or an in-place editor.
pub fn written(command: &SimpleCommand) -> impl Iterator<Item = &str> {
    let (program, args) = command.program();
    let named = match program {
        "tee" => args,
        "sed" | "perl" if args.iter().any(|arg| is_in_place(arg)) => &args[args.len() - 1..],
        _ => &[],
    };
    command.writes.iter().chain(named).map(String::as_str).filter(|path| !path.starts_with('-'))
}

/// Returns whether a shell command that writes `path` counts as editing the project. Writing logs,
/// temporary files and build output does not.
pub fn is_edit(path: &str) -> bool {
    (is_source(path) || path.ends_with(".toml"))
        && !path.starts_with("/tmp/")
        && !is_build_output(path)
}

/// Returns whether `script` might edit a project file. This quick test avoids parsing most scripts,
/// which is slow.
pub fn hints_at_edit(script: &str) -> bool {
    let names_work = |text| rough_words(text).any(|word| word.contains('.') && is_edit(word));
    let mut targets =
        script.split('>').skip(1).filter_map(|rest| rest.split(['\n', ';', '&']).next());
    let has_editor = || {
        rough_words(script).any(|word| word.ends_with("tee"))
            || (script.contains("sed") || script.contains("perl"))
                && rough_words(script).any(is_in_place)
    };
    targets.any(names_work) || has_editor() && names_work(script)
}

fn is_in_place(arg: &str) -> bool {
    arg.starts_with("-i") || arg.starts_with("-pi")
}
