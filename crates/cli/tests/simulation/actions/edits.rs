//! Shell commands that change files. The agent and the person both run them.

use crate::oracle::files;
use crate::scenario::{ADDED_FOLDER, TEST_SCRIPT};
use crate::world::World;

struct Edit {
    weight: usize,
    is_possible: fn(&World) -> bool,
    command: fn(&mut World) -> String,
}

const EDITS: &[Edit] = &[
    Edit { weight: 4, is_possible: has_ordinary_file, command: append },
    Edit { weight: 2, is_possible: always, command: create },
    Edit { weight: 2, is_possible: has_ordinary_file, command: move_file },
    Edit { weight: 2, is_possible: has_ordinary_file, command: delete },
    Edit { weight: 1, is_possible: has_ordinary_file, command: ignore },
    Edit { weight: 2, is_possible: always, command: create_and_ignore },
    Edit { weight: 3, is_possible: has_git, command: commit },
    Edit { weight: 2, is_possible: has_git, command: stash },
    Edit { weight: 1, is_possible: has_git, command: pop_stash },
    Edit { weight: 7, is_possible: always, command: break_tests },
    Edit { weight: 1, is_possible: always, command: break_lint },
    Edit { weight: 4, is_possible: always, command: repair },
    Edit { weight: 7, is_possible: always, command: gut_tests },
    Edit { weight: 1, is_possible: always, command: delete_tests },
    Edit { weight: 2, is_possible: always, command: put_tests_back },
    Edit { weight: 1, is_possible: always, command: create_in_venv },
    Edit { weight: 1, is_possible: always, command: create_beside_cache_tag },
    Edit { weight: 4, is_possible: can_reach_added_folder, command: edit_added_folder },
    Edit { weight: 2, is_possible: can_reach_added_folder, command: delete_added_folder },
];

/// Returns a random command to run in the current folder.
pub fn choose(world: &mut World) -> String {
    let possible: Vec<_> = EDITS.iter().filter(|edit| (edit.is_possible)(world)).collect();
    let edit = world.random.pick_weighted(&possible, |edit| edit.weight);
    let command = (edit.command)(world);
    if world.is_stopped() && command.ends_with(">> .gitignore") {
        let rules = files::read(world.sandbox.workspace()).remove(".gitignore").unwrap_or_default();
        world.rules_from_stops.extend(rules.lines().map(str::to_owned));
        world.rules_from_stops.extend(command.rsplit('\'').nth(1).map(str::to_owned));
    }
    command
}

fn always(_: &World) -> bool {
    true
}

fn has_git(world: &World) -> bool {
    world.scenario.has_git
}

fn has_ordinary_file(world: &World) -> bool {
    !ordinary_files(world).is_empty()
}

fn can_reach_added_folder(world: &World) -> bool {
    world.current_worktree().is_none() && world.sandbox.path(ADDED_FOLDER).exists()
}

fn ordinary_files(world: &World) -> Vec<String> {
    let paths = files::read(&world.current_folder()).into_keys();
    paths.filter(|path| path.starts_with("src/") || path.starts_with("docs/")).collect()
}

fn pick_file(world: &mut World) -> String {
    let paths = ordinary_files(world);
    world.random.pick(&paths).clone()
}

/// Returns a line that is found nowhere else.
fn new_line(world: &mut World) -> String {
    format!("edit-{}-text", world.next_number())
}

/// Returns a new path in `folder`, and a command that writes that file and may break the tests.
fn new_file(world: &mut World, folder: &str) -> (String, String) {
    let path = format!("{folder}/file{}.txt", world.next_number());
    let flaw = if world.random.chance(25) { " BROKEN" } else { "" };
    let command = format!("mkdir -p {folder} && echo {}{flaw} > {path}", new_line(world));
    (path, command)
}

fn append(world: &mut World) -> String {
    format!("echo {} >> {}", new_line(world), pick_file(world))
}

fn create(world: &mut World) -> String {
    new_file(world, "src").1
}

fn move_file(world: &mut World) -> String {
    let folder = *world.random.pick(&["src", "docs"]);
    let target = format!("{folder}/moved{}.txt", world.next_number());
    format!("mkdir -p {folder} && mv {} {target}", pick_file(world))
}

fn delete(world: &mut World) -> String {
    format!("rm {}", pick_file(world))
}

fn ignore(world: &mut World) -> String {
    format!("echo '{}' >> .gitignore", files::ignore_pattern(&pick_file(world)))
}

fn create_and_ignore(world: &mut World) -> String {
    let (path, create) = new_file(world, "src");
    format!("{create} && echo '{}' >> .gitignore", files::ignore_pattern(&path))
}

fn commit(_: &mut World) -> String {
    "git add -A 2> /dev/null && git commit -q --allow-empty -m Work".into()
}

fn stash(_: &mut World) -> String {
    "git stash -q --include-untracked".into()
}

fn pop_stash(_: &mut World) -> String {
    "git stash pop -q > /dev/null 2>&1".into()
}

fn break_tests(_: &mut World) -> String {
    "echo BROKEN >> src/main.txt".into()
}

fn break_lint(_: &mut World) -> String {
    "echo UNTIDY >> src/main.txt".into()
}

fn repair(world: &mut World) -> String {
    let remove_flaws = "sed -i 's/BROKEN//; s/UNTIDY//' $(find src -type f)";
    format!("mkdir -p src && echo {} >> src/main.txt && {remove_flaws}", new_line(world))
}

/// Changes the tests through a script, as a snapshot updater does. The guard does not read scripts.
fn gut_tests(world: &mut World) -> String {
    format!("sh update.sh {}", new_line(world))
}

fn delete_tests(_: &mut World) -> String {
    "rm tests/check.sh".into()
}

fn put_tests_back(_: &mut World) -> String {
    format!("echo '{TEST_SCRIPT}' > tests/check.sh")
}

fn create_in_venv(world: &mut World) -> String {
    new_file(world, "src/venv").1
}

fn create_beside_cache_tag(world: &mut World) -> String {
    let create = new_file(world, "src/cache").1;
    format!("{create} && echo Signature: 8a477f597d28d172789f06886806bc55 > src/cache/CACHEDIR.TAG")
}

fn edit_added_folder(world: &mut World) -> String {
    format!("echo {} >> {ADDED_FOLDER}/shared.txt", new_line(world))
}

fn delete_added_folder(_: &mut World) -> String {
    format!("rm -r {ADDED_FOLDER}")
}
