//! What the tests of policy share.

use judgectl_testkit::{Api, Sandbox};

pub use crate::common::rounds::*;
pub use crate::common::*;

/// Creates a repository with the fake host and stand-in judges, which play the script of `api`.
pub fn project(api: &Api) -> Sandbox {
    let sandbox = bare().with_api(api).with_fake_claude();
    sandbox.config(&stand_in_panel());
    sandbox
}
