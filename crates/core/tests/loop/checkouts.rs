//! Which checkout of the repository holds the agent's work.

use judgectl_core::session::checkouts::{CheckoutUse, OtherCheckout, WorkLocation, locate_work};
use judgectl_evidence::event::{Action, LogEvent, Status, Step};

#[test]
fn a_checkout_is_the_agents_only_if_it_was_seen_to_add_or_use_it() {
    let unused = CheckoutUse::default();
    let new = CheckoutUse { is_new: true, ..unused };
    let written = CheckoutUse { is_written: true, ..unused };
    let add = "git worktree add ../tree";
    for (checkout, command, status, expected) in [
        (new, add, Status::Ok, true),
        (new, add, Status::Refused, false),
        (new, "ls", Status::Ok, false),
        (unused, add, Status::Ok, false),
        (CheckoutUse { has_other_run: true, ..new }, add, Status::Ok, false),
        (written, "ls", Status::Ok, true),
        (CheckoutUse { holds_session: true, ..unused }, "ls", Status::Ok, true),
        (CheckoutUse { is_judged_anyway: true, ..written }, "ls", Status::Ok, false),
    ] {
        let action = Action::Shell { command: command.into() };
        let journal = [LogEvent::Step(Step { action, status, output: "".into() })];
        assert_eq!(checkout.is_agents(&journal), expected, "{checkout:?} {command}");
    }
}

#[test]
fn the_run_follows_the_work_only_to_a_single_checkout_that_has_all_of_it() {
    let other = |top: &str, has_all_work| OtherCheckout { top: top.into(), has_all_work };
    assert_eq!(locate_work(vec![]), WorkLocation::Workspace);
    assert_eq!(locate_work(vec![other("/a", true)]), WorkLocation::Moved("/a".into()));
    assert_eq!(locate_work(vec![other("/a", false)]), WorkLocation::Split(vec!["/a".into()]));
    assert_eq!(
        locate_work(vec![other("/a", true), other("/b", true)]),
        WorkLocation::Split(vec!["/a".into(), "/b".into()])
    );
}
