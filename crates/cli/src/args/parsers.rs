//! Parsers for the values of options.

use std::ffi::OsString;
use std::num::ParseIntError;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use judgectl_core::agent::Agent;
use judgectl_engine::config::MaxWait;
use judgectl_engine::goal::options::is_option;
use unicode_normalization::UnicodeNormalization;

use crate::profile::Profile;

/// Returns the parser for `--agent`, which accepts the name of a host's program.
pub fn agent() -> impl TypedValueParser<Value = Agent> {
    let named = |name: String| {
        let profile = Profile::all().into_iter().find(|profile| profile.program == name);
        profile.expect("the parser accepts only these names").agent
    };
    PossibleValuesParser::new(Profile::all().map(|profile| profile.program)).map(named)
}

/// Accepts an argument for the host, unless it is one of judgectl's own options.
pub fn agent_arg(word: OsString) -> Result<OsString, &'static str> {
    if word.to_str().is_some_and(is_option) {
        Err(
            "that option is judgectl's, and all that follows `--` goes to the host; put it before the `--`",
        )
    } else {
        Ok(word)
    }
}

pub fn max_wait(text: &str) -> Result<MaxWait, String> {
    text.to_owned().try_into()
}

/// Parses a round's number, which may be written in full-width digits.
pub fn round(text: &str) -> Result<u32, ParseIntError> {
    text.nfkc().collect::<String>().parse()
}
