//! The guard, the review and the `notify` command.

use judgectl_testkit::{Role, Script, bash};

use crate::support::*;

#[test]
fn config_sets_its_reach_and_strength_and_a_project_cannot_loosen_it() {
    let allow = "[guard_strength]\nrecursive_delete = \"allow\"";
    let cases = [
        ("", "", "tidy up", false),
        ("guard = \"always\"", "", "tidy up", true),
        (allow, "", "/judge tidy up", false),
        ("", allow, "/judge tidy up", true),
        (allow, "[guard_strength]\nrecursive_delete = \"deny\"", "/judge tidy up", true),
    ];
    for (user_config, project_config, prompt, survives) in cases {
        let api = Script::new().agent([bash("rm -rf ./notes")]).judges([OK]).start();
        let sandbox = project(&api);
        sandbox.config(&format!("{user_config}\n{}", stand_in_panel()));
        sandbox.write("judgectl.toml", project_config);
        sandbox.write("notes/a.txt", "mine");
        headless(&sandbox, prompt).run().assert_code(0);
        assert_eq!(sandbox.path("notes").exists(), survives, "{user_config} / {project_config}");
    }
}

#[test]
fn a_goals_turns_are_not_reviewed() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = project(&api);
    let reviewer = scripted_seat("reviewer", &format!("touch ~/reviewed; {SAYS_OK}"), "3m");
    let reviewer = reviewer.replace("[[judge]]", "[review_judge]");
    sandbox.config(&format!("review = true\n{reviewer}{}", stand_in_panel()));
    let was_reviewed = || sandbox.home().join("reviewed").exists();

    run(&sandbox, &["--goal", "write it"]).run().assert_code(0);
    assert!(!was_reviewed());
    headless(&sandbox, "Which port does it use?").run().assert_code(0);
    assert!(was_reviewed());
}

#[test]
fn run_notifies_although_the_frozen_command_is_gone() {
    let api = Script::new().agent([bash("sh ~/harm")]).start();
    let sandbox = notifying(project(&api));
    sandbox.write(sandbox.home().join("harm"), "rm ~/.local/state/judgectl/runs/*/*/attachments/*");
    run(&sandbox, &["--goal", "draft it"]).run().assert_code(5);
    assert_eq!(told(&sandbox)["cause"], "state_edited");
}
