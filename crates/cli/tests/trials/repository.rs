//! The stand-in repository that the sandbox shows at `.git`.

use crate::support::*;

/// A repository in which everything that is private has the word "hidden" in it.
const REPOSITORY: &str = "git init -qb hidden-branch
    put app.py 'hidden words'; put hidden-name ''; put .gitignore out; commit 'hidden message'
    git tag -a v1.2.3 -m 'hidden note'
    git rm -q hidden-name; put app.py first; put '資料/a b.md' ''; commit second; git tag hidden-tag
    git remote add origin https://hidden.example.com; git config alias.hidden status
    script .git/hooks/hidden ''; put out/built ''";

#[tokio::test]
async fn a_build_gets_its_version_and_its_files_from_git() {
    run_again_as_other_user();
    let script = "git describe --dirty --long | cut -d- -f1,2,4; git -c core.quotePath=no ls-files
        git rev-parse HEAD | wc -c; git status --porcelain; git diff --quiet && git log --oneline | wc -l";
    for more in
        ["", "git update-index --split-index", "git config feature.manyFiles true; git status"]
    {
        let machine = Machine::with(&format!("{REPOSITORY}; put app.py edited; {more}"));
        let expected = "v1.2.3-0\n.gitignore\napp.py\n資料/a b.md\n41\n1";
        for sandbox in machine.sandboxes().await {
            assert_eq!(output(&sandbox, script).await, expected, "{more}");
        }
    }
}

#[tokio::test]
async fn the_stand_in_has_nothing_of_the_history_the_remotes_or_the_config() {
    let machine = Machine::with(&format!(
        "{REPOSITORY}; put app.py 'hidden stash'; git stash -q
        put hidden.key 'hidden key'; git add hidden.key
        put .git/info/exclude hidden-notes; put hidden-notes ''; put hidden-folder/.env ''
        git config core.untrackedCache true; git status"
    ));
    let listing = "find .git -type f | sort | xargs sha256sum";
    let before = machine.shell(listing);
    let script = "{ find .git; cat $(find .git -type f); git cat-file --batch-all-objects --batch
        } | grep -aci hidde[n]
        git commit -qm 'A test can commit' --allow-empty && git log --oneline | wc -l";
    for sandbox in machine.sandboxes().await {
        assert_eq!(output(&sandbox, script).await, "0\n2");
    }
    assert_eq!(machine.shell(listing), before);
}

#[tokio::test]
async fn a_test_can_compare_commit_and_archive_the_files_that_it_sees() {
    let machine = Machine::with(&format!(
        "{REPOSITORY}; ln -s app.py link; put empty; : > empty; commit link; put app.py edited"
    ));
    let script = "git show HEAD:app.py; cp app.py t; mv t app.py; git diff --exit-code
        echo more >> app.py; git diff | tail -1; git commit -qam more; git archive HEAD | tar -t | wc -l";
    for sandbox in machine.sandboxes().await {
        assert_eq!(output(&sandbox, script).await, "edited\n+more\n6");
        let before = output_before(&sandbox, script, &[("app.py", Some("earlier\n"))]).await;
        assert_eq!(before, "earlier\n+more\n6");
    }
}

#[tokio::test]
async fn the_stand_in_follows_the_earlier_files() {
    let machine = Machine::with(&format!("{REPOSITORY}; put added/new ''; commit work"));
    let before = [("added/new", None), ("app.py", Some("earlier")), ("deleted", Some(""))];
    let script = "git ls-files | grep -v md; git status --porcelain";
    for sandbox in machine.sandboxes().await {
        let listing = output_before(&sandbox, script, &before).await;
        assert_eq!(listing, ".gitignore\napp.py\ndeleted");
    }
}

#[tokio::test]
async fn a_linked_worktree_and_a_new_repository_get_one_and_a_plain_folder_does_not() {
    let linked = format!(
        "mkdir ../main; cd ../main; {REPOSITORY}; git worktree add -qb linked '../my project'"
    );
    for (setup, expected) in
        [(&*linked, "v1.2.3"), ("git init -q; put a ''", "repository"), ("", "plain")]
    {
        let script = "exec 2> /dev/null
            git describe || { git rev-parse HEAD > /dev/null && echo repository; } || echo plain";
        let machine = Machine::with(setup);
        for sandbox in machine.sandboxes().await {
            assert_eq!(output(&sandbox, script).await, expected);
        }
    }
}
