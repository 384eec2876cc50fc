//! Tests the guard on commands in a real checkout. The commands are model-written, and never run.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests set up their own folders and processes"
)]

use std::path::{Path, PathBuf};
use std::process::Command;

use judgectl_engine::guard::find_losses;
use judgectl_guard::{Surroundings, classify};
use judgectl_snapshot::Store;
use tempfile::TempDir;

const PRELUDE: &str = r#"
put() { for f; do mkdir -p "$(dirname "$f")"; echo "line of $f" >> "$f"; done; }
commit() { git add -A; git commit -qm work "$@"; }
git() { command git -c user.name=t -c user.email=t@example.com "$@"; }
"#;

/// The person has edited app.py, src/a.py and packages/build/b.ts, and has not yet added notes.
const PERSON: &str = r#"
git init -qb main
printf '%s\n' out .gocache bin obj generated .env data node_modules '*.log' '*.db' TODO.md \
    > .gitignore
echo '*.bat text eol=crlf' > .gitattributes
printf 'a\r\n' > run.bat
put app.py clean.py src/a.py src/b.py lib/c.py packages/build/b.ts package-lock.json 'pages/[id].js' 資料/案.md
put tsconfig.json app.csproj
commit
git branch merged
git checkout -qb unmerged; put feature.py; commit; git checkout -q main
put clean.py; commit
put lib/c.py; git stash -q
put app.py src/a.py packages/build/b.ts package-lock.json 'pages/[id].js' 資料/案.md notes/idea.txt
put out/index.html .gocache/00/x .gocache/CACHEDIR.TAG bin/app obj/a.json generated/api.py debug.log node_modules/x/key.pem
put .env data/people.csv dev.db TODO.md target/debug/x ../elsewhere/thesis.txt
ln -s notes shortcut
"#;

/// The agent's edits. They begin with a pause, because the clock for file timestamps ticks slowly.
const AGENT: &str = "sleep 0.05; put clean.py app.py lib/c.py run.bat scratch/x.py scratch/.env mine.py test.db ../made/x";

struct Project {
    root: TempDir,
    workspace: PathBuf,
}

impl Project {
    fn new(person: &str, agent: &str) -> Self {
        let root = TempDir::new().unwrap();
        let workspace = root.path().canonicalize().unwrap().join("build/作業 folder");
        std::fs::create_dir_all(&workspace).unwrap();
        let project = Self { root, workspace };
        project.sh(person);
        Store::create(&project.store(), &project.workspace, &[])
            .unwrap()
            .take_start_checkpoint()
            .unwrap();
        project.sh(agent);
        project
    }

    fn store(&self) -> PathBuf {
        self.root.path().join("state/store")
    }

    fn sh(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.arg("-ec").arg(format!("{PRELUDE}{script}")).current_dir(&self.workspace).env_clear();
        assert!(shell.env("PATH", std::env::var_os("PATH").unwrap()).status().unwrap().success());
    }

    /// Returns what the guard names as lost. If it names nothing, the result is `copy` with the
    /// files that it keeps, or else `checkpoint` when the command removes anything, or `nothing`.
    fn verdict(&self, command: &str, has_goal: bool) -> String {
        let (workspace, state) = (&self.workspace, &self.root.path().join("state"));
        let home = workspace.parent().unwrap();
        let scene =
            Surroundings { workspace, cwd: workspace, home, temp: Path::new("/tmp"), state };
        let hazards = classify(command, &scene).hazards;
        let stores =
            || Vec::from_iter(has_goal.then(|| Store::open(&self.store(), workspace).unwrap()));
        let losses = find_losses(&hazards, workspace, stores);
        match losses.steps.first().map(|loss| loss.example.as_deref()) {
            Some(Some(example)) if example.starts_with("commit ") => "commit".into(),
            Some(Some(example)) => example.replace(home.to_str().unwrap(), "~"),
            Some(None) => "unknown".into(),
            None if !losses.to_keep.is_empty() => {
                let names = losses.to_keep.iter().map(|file| file.path.file_name().unwrap());
                format!("copy {}", names.collect::<Vec<_>>().join(" ".as_ref()).display())
            }
            None if losses.discards => "checkpoint".into(),
            None => "nothing".into(),
        }
    }

    fn expect(&self, rows: &[(&str, &str)]) {
        let found =
            rows.iter().map(|&(command, wanted)| (command, wanted, self.verdict(command, true)));
        let wrong: Vec<_> = found.filter(|(_, wanted, found)| wanted != found).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
fn it_asks_before_the_persons_work_is_lost_however_that_is_spelt() {
    Project::new(PERSON, AGENT).expect(&[
        ("git restore src", "src/a.py"),
        ("git checkout -- app.py", "app.py"),
        ("git checkout app.py", "app.py"),
        ("git checkout HEAD 資料", "資料/案.md"),
        ("cd src && git restore '*.py'", "src/a.py"),
        ("git -C lib reset --hard", "app.py"),
        ("git restore $(git diff --name-only)", "app.py"),
        ("git switch -f unmerged", "app.py"),
        ("git stash && git stash drop", "app.py"),
        ("git stash drop", "stash@{0}"),
        ("git stash pop", "stash@{0}"),
        ("git stash branch topic", "stash@{0}"),
        ("git stash; git stash pop; git stash pop", "stash@{0}"),
        ("git stash push src/b.py; make; git stash pop", "stash@{0}"),
        ("git commit -am work; git stash; make; git stash pop", "stash@{0}"),
        ("git rm -rf .", "app.py"),
        ("git clean -fd", "notes/idea.txt"),
        ("git clean -fdX", ".env"),
        ("git branch -D merged unmerged", "commit"),
        ("git checkout -B unmerged", "commit"),
        ("git switch -C unmerged main", "commit"),
        ("git branch -f unmerged main", "commit"),
        ("git branch -M merged unmerged", "commit"),
        ("git branch -m -f merged unmerged", "commit"),
        ("git worktree add -B unmerged ../other", "commit"),
        ("git update-ref refs/heads/unmerged main", "commit"),
        ("git fetch . +main:unmerged", "commit"),
        ("git fetch -f origin main:refs/heads/unmerged", "commit"),
        ("git reset --merge", "app.py"),
        ("fd -e txt -x rm", "notes/idea.txt"),
        ("fd -etxt -x rm", "notes/idea.txt"),
        ("fd --extension=.txt -Hx rm", "notes/idea.txt"),
        ("fd -x rm \\; -e txt", "notes/idea.txt"),
        ("fd thesis --search-path ../elsewhere -x rm", "~/elsewhere/thesis.txt"),
        ("fd --base-directory ../elsewhere -e txt -X rm", "~/elsewhere/thesis.txt"),
        ("fd -e log . notes -x rm -r {//}", "notes/idea.txt"),
        ("fd -e log -x rm {.}.txt", "notes/idea.txt"),
        ("fd -H idea notes -X rm -f {}", "notes/idea.txt"),
        ("fdfind '^b' packages --exec rm -r", "packages/build/b.ts"),
        ("git mv -f clean.py app.py", "app.py"),
        ("git diff | git apply -R", "app.py"),
        ("git show HEAD:app.py > app.py", "app.py"),
        ("git clean -fdx -e notes -e shortcut -e scratch", ".env"),
        (": > app.py", "app.py"),
        ("> notes/idea.txt", "notes/idea.txt"),
        ("truncate -s 0 app.py", "app.py"),
        ("cp /dev/null app.py", "app.py"),
        ("echo > data/people.csv", "data/people.csv"),
        ("cp test.db dev.db", "dev.db"),
        ("git filter-repo --path src", "unknown"),
        ("rm -rf packages/build", "packages/build/b.ts"),
        ("rm -rf packages/*", "packages/build/b.ts"),
        ("find . -name build -exec rm -rf {} +", "packages/build/b.ts"),
        ("rm -rf lib", "lib/c.py"),
        ("rm lib/*", "lib/c.py"),
        ("rm app.py", "app.py"),
        ("rm 'pages/[id].js'", "pages/[id].js"),
        ("rm -rf notes", "notes/idea.txt"),
        ("rm -rf shortcut/", "notes/idea.txt"),
        ("rm shortcut/idea.txt", "notes/idea.txt"),
        ("find . -iname 'IDEA.*' -delete", "notes/idea.txt"),
        ("mv notes /tmp/old && rm -rf /tmp/old", "notes/idea.txt"),
        ("git ls-files | xargs rm", "app.py"),
        ("rm -rf .git/refs/heads/unmerged", ".git/refs/heads/unmerged"),
        ("rm -f .env", ".env"),
        ("cp clean.py .env", ".env"),
        ("rm -rf data", "data/people.csv"),
        ("rm dev.db", "dev.db"),
        ("rm TODO.md", "TODO.md"),
        ("rm -rf ~/elsewhere", "~/elsewhere/thesis.txt"),
        ("rm -rf \"$dir\"", "unknown"),
    ]);
}

#[test]
fn it_lets_output_and_the_agents_own_work_go() {
    Project::new(PERSON, AGENT).expect(&[
        ("rm -rf scratch", "copy .env"),
        ("rm mine.py test.db", "copy test.db"),
        ("rm -rf out", "checkpoint"),
        ("rm -rf .gocache", "checkpoint"),
        ("rm -rf bin obj generated target", "checkpoint"),
        ("rm -rf node_modules package-lock.json", "checkpoint"),
        ("rm -f *.log", "copy debug.log"),
        ("rm src/b.py clean.py", "checkpoint"),
        ("rm -rf ~/made", "checkpoint"),
        ("git checkout -- clean.py", "checkpoint"),
        ("git restore lib run.bat", "checkpoint"),
        ("git clean -fd scratch", "checkpoint"),
        ("git rm -r lib", "checkpoint"),
        ("git stash", "checkpoint"),
        ("git stash; make; git stash pop", "checkpoint"),
        ("git stash; git checkout merged; make; git checkout -; git stash pop", "checkpoint"),
        ("fd -epyc -x rm; fd -e c -x rm {.}.o", "nothing"),
        ("git clean -fd -e notes/ --exclude=shortcut", "checkpoint"),
        (
            "git clean -fdx -e notes -e shortcut -e .env -e data/ -e '*.db' -e /TODO.md",
            "copy debug.log",
        ),
        ("git show HEAD:clean.py > clean.py", "checkpoint"),
        (": > debug.log", "copy debug.log"),
        ("sed s/a/b/ app.py > new && mv new app.py", "nothing"),
        ("git checkout -B main; git checkout -B new; git branch -M main", "nothing"),
        ("git branch -f merged main", "nothing"),
        ("git branch -m -f unmerged better", "nothing"),
        ("git mv -f clean.py src", "nothing"),
        ("git restore src/b.py", "nothing"),
        ("git checkout unmerged", "nothing"),
        ("git branch -D merged absent", "nothing"),
        ("mkdir new && touch new/a && rm -rf new", "nothing"),
        ("find . -name '*.pyc' -delete", "nothing"),
        ("cp clean.py .env.test", "nothing"),
        ("x=$((10#$n))", "nothing"),
    ]);
}

#[test]
fn in_a_checkout_that_was_clean_the_agent_may_undo_all_that_it_did() {
    let person = "git init -q; put a.py; commit; put a.py; commit";
    let project = Project::new(
        person,
        "sleep 0.05; put a.py new.py; commit --date=2090-01-01T00:00; put a.py b.py",
    );
    project.expect(&[
        ("git reset --hard && git clean -fd", "checkpoint"),
        ("git stash -u && git stash drop", "checkpoint"),
        ("git reset --hard HEAD~1", "checkpoint"),
        ("git reset --hard HEAD~2", "commit"),
    ]);
    assert_eq!(
        project.verdict("git reset --hard", false),
        "a.py",
        "with no goal, whose it is is unknown"
    );
}

#[test]
fn the_persons_work_stays_theirs_when_the_agent_moves_stages_or_stashes_it() {
    let project = Project::new(
        "git init -q; put a.py; commit; put notes/a.txt draft.txt",
        "sleep 0.05; mv notes old",
    );
    project.expect(&[("rm -rf old", "old/a.txt"), ("git add -A && git reset --hard", "draft.txt")]);
    project.sh(
        "export GIT_AUTHOR_DATE=2090-01-01T00:00; put a.py; git stash -qu; put a.py; git stash -q",
    );
    project.expect(&[
        ("git stash drop", "checkpoint"),
        ("git stash drop; git stash drop", "draft.txt"),
        ("git stash clear", "draft.txt"),
    ]);
}

/// Ignored files with names that no list could know, beside the machine's.
const IGNORED: &str = "git init -q
printf '%s\\n' /secrets '*.tfvars' /models /wp-config.php node_modules target dist __pycache__ > .gitignore
put a.py new/secrets/pass new/other sample/wp-config.php; commit
put secrets/pass prod.tfvars models/run1/w.bin wp-config.php .env.local ../elsewhere/thesis.txt
put node_modules/x/i.js target/debug/x dist/app.js src/__pycache__/a.pyc
ln -s ../secrets/pass sample/link";

#[test]
fn any_ignored_file_that_no_tool_makes_is_the_persons() {
    Project::new(IGNORED, "sleep 0.05; sed -i s/line/x/ prod.tfvars").expect(&[
        ("git clean -fdX", "models/run1/w.bin"),
        ("git clean -fx prod.tfvars", "prod.tfvars"),
        ("git stash -a && git stash drop", ".env.local"),
        ("rm -rf secrets", "secrets/pass"),
        ("rm -rf models/*", "models/run1/w.bin"),
        ("rm prod.tfvars", "prod.tfvars"),
        ("find . -name '*.bin' -delete", "models/run1/w.bin"),
        ("echo x > wp-config.php", "wp-config.php"),
        ("echo x > .env.local", ".env.local"),
        ("echo x > sample/link", "secrets/pass"),
        ("date | tee secrets/pass", "secrets/pass"),
        ("curl -o models/run1/w.bin \"$url\"", "models/run1/w.bin"),
        ("mv a.py prod.tfvars", "prod.tfvars"),
        ("cp \"$x\" prod.tfvars", "prod.tfvars"),
        ("ln -sf a.py wp-config.php", "wp-config.php"),
        ("cp new/secrets/pass secrets", "secrets/pass"),
        ("touch pass && mv -t secrets pass", "secrets/pass"),
        ("cp sample/* .", "wp-config.php"),
        ("cp -r new/secrets .", "secrets/pass"),
        ("cp -a new/. .", "secrets/pass"),
        ("rsync -a new/ ./", "secrets/pass"),
        ("sed -i s/a/b/ wp-config.php", "copy wp-config.php"),
        ("mv models /tmp/old", "copy w.bin"),
        ("mv secrets/pass dist/", "copy pass"),
        ("echo x > ../elsewhere/thesis.txt", "copy thesis.txt"),
        ("echo x >> wp-config.php", "nothing"),
        ("cp -n a.py wp-config.php", "nothing"),
        ("cp new/* secrets/; cp -r new models", "nothing"),
        ("mv models checkpoints", "nothing"),
        ("echo x > a.py; echo x > dist/app.js; sed -i s/a/b/ node_modules/x/i.js", "nothing"),
        ("rm -rf node_modules target dist src/__pycache__", "checkpoint"),
        ("git clean -fdX node_modules target dist src", "checkpoint"),
    ]);
}

#[test]
fn ignored_files_stay_the_persons_when_they_are_new_moved_or_stashed() {
    let project = Project::new(
        IGNORED,
        "sleep 0.05; put later.tfvars; mv secrets/pass moved; truncate -s 200M huge.tfvars",
    );
    project.expect(&[
        ("rm later.tfvars", "copy later.tfvars"),
        ("rm huge.tfvars", "huge.tfvars"),
        ("rm moved", "moved"),
        ("echo x > moved", "copy moved"),
    ]);
    project.sh("git stash push -qa models");
    project.expect(&[("git stash drop", "models/run1/w.bin"), ("git stash pop", "nothing")]);
}

#[test]
fn removing_a_worktree_asks_about_its_ignored_files() {
    let person = format!("{IGNORED}; git worktree add -q ../other; put ../other/secrets/pass");
    Project::new(&person, "").expect(&[("git worktree remove ../other", "~/other/secrets/pass")]);
}

#[test]
fn a_worktree_leaves_the_stashes_of_other_worktrees_alone() {
    let person = "(mkdir ../main; cd ../main; git init -qb main; put a.py; commit; put a.py
        git stash -q; git worktree add -qb queued \"$OLDPWD\")";
    let project = Project::new(person, "put untracked.py");
    let pair = "git stash; make; git stash pop";
    project.expect(&[(pair, "stash@{0}"), ("git stash -u; make; git stash pop", "checkpoint")]);

    project.sh("put a.py a.py; git stash -q");
    project.expect(&[("git stash pop", "nothing"), ("git stash pop stash@{1}", "stash@{1}")]);

    project.sh("cd ../main; put a.py; git stash push -qm 'while it runs'");
    project.expect(&[
        ("git stash pop", "stash@{0}"),
        ("git stash drop", "stash@{0}"),
        ("git stash pop 1", "nothing"),
    ]);
    assert_eq!(project.verdict(pair, false), "stash@{0}");
}

#[test]
fn it_looks_into_the_submodules_that_git_is_told_to_go_into() {
    let person = "(mkdir ../lib; cd ../lib; git init -q; put a.py; commit); git init -q
        for name in clean edited; do
            git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" $name
        done
        commit; put edited/a.py edited/.env; echo .env > .git/modules/edited/info/exclude";
    Project::new(person, "").expect(&[
        ("git submodule update --init --force", "edited/a.py"),
        ("git submodule deinit -f edited", "edited/a.py"),
        ("git reset --hard --recurse-submodules", "edited/a.py"),
        ("git rm -f edited", "edited/a.py"),
        ("git submodule deinit edited", "edited/.env"),
        ("git rm edited", "edited/.env"),
        ("git submodule deinit -f clean", "nothing"),
        ("git submodule update --init", "nothing"),
        ("git reset --hard", "nothing"),
    ]);
}

#[test]
fn git_takes_no_ignored_file_unnoticed_when_it_brings_other_files() {
    let person = "git init -qb main; put a.py; commit; git tag first; put .env; commit; git branch old
        git update-ref refs/remotes/origin/far old
        git rm -q --cached .env; printf '.env\\nnotes\\n' > .gitignore; commit; git branch same; put .env notes/a";
    Project::new(person, "").expect(&[
        ("git checkout old", ".env"),
        ("git checkout far", ".env"),
        ("git switch -c new old", ".env"),
        ("git merge -m 'Merge it' old", ".env"),
        ("git rebase --onto old same", ".env"),
        ("git restore --source old .", ".env"),
        ("git revert HEAD", ".env"),
        ("git rebase --exec make first", ".env"),
        ("git bisect start HEAD first", "copy .env a"),
        ("git checkout $(git describe)", "copy .env a"),
        ("git add -f .; git reset --hard", "copy .env a"),
        ("rm .gitignore; git add -A; git commit -m all; git switch same", "copy .env a"),
        ("echo dist >> .gitignore; git add -A; git commit -m all; git switch same", "nothing"),
        ("git checkout old -- a.py", "nothing"),
        ("git checkout same", "nothing"),
        ("git pull", "nothing"),
        ("git checkout same && git clean -fd", "copy .env a"),
        ("echo dist > .gitignore && git clean -fd", "copy .env a"),
        ("git sparse-checkout set src", "copy .env a"),
        ("git reset --hard HEAD && git clean -fd", "nothing"),
    ]);
}

#[test]
fn outside_git_only_names_tell_output() {
    Project::new("put out/a.csv dist/a.js src/a.py", "sleep 0.05; put new/a.py").expect(&[
        ("rm -rf out", "out/a.csv"),
        ("rm src/a.py", "src/a.py"),
        ("rm -rf dist new", "checkpoint"),
    ]);
}

#[test]
fn looking_runs_no_filter_and_leaves_the_index_alone() {
    let project = Project::new(
        "git init -q; put a.py b.py; echo '* filter=x.y' > .gitattributes; commit; put b.py",
        "git config filter.x.y.clean 'touch ran; cat'; git config filter.x.y.required true
         git config core.fsmonitor 'touch ran'; touch a.py; cp .git/index ../index",
    );
    project.expect(&[("git restore .", "b.py"), ("rm b.py", "b.py")]);
    project.sh("test ! -e ran; cmp .git/index ../index");
}
