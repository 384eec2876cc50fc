//! Parses a config file, and explains a syntax error or a misspelled key.

use anyhow::Result;
use judgectl_evidence::secrets::Masker;
use unicode_normalization::UnicodeNormalization;

use super::Config;
use super::error::ConfigError;

impl Config {
    /// Parses the TOML `text` of a config file. An error shows the file's `name` and the faulty
    /// line.
    pub(super) fn parse(text: &str, name: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let at = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
            let number = text[..at].matches('\n').count();
            let line = text.lines().nth(number).unwrap_or_default();
            let cause = error.message().trim();
            let suggestion = closest_name(cause);
            let has_non_ascii_syntax = line.nfkc().ne(line.chars()) || line.contains(['“', '”']);
            let name = name.to_owned();
            let number = number + 1;
            let line = Masker::default().mask(line).clip(200).to_string();
            let problem = match suggestion {
                Some(suggestion) => {
                    // The suggestion takes the place of serde's list of every valid name.
                    let cause = cause.split(", expected").next().unwrap_or(cause).into();
                    ConfigError::MisspelledName {
                        name,
                        number,
                        cause,
                        line,
                        suggestion: suggestion.into(),
                    }
                }
                None if has_non_ascii_syntax => {
                    ConfigError::NonAsciiSyntax { name, number, cause: cause.into(), line }
                }
                None => ConfigError::InvalidLine { name, number, cause: cause.into(), line },
            };
            problem.into()
        })
    }
}

/// Suggests a correction for a misspelled key or value. Of the valid names that serde's error
/// `message` lists, it returns the one most similar to the rejected name, if any is close.
fn closest_name(message: &str) -> Option<&str> {
    let mut names = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let typed = names.next()?.nfkc().collect::<String>().to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(name, &typed);
    names.filter(|name| likeness(name) > 0.7).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
