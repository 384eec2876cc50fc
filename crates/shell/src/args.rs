//! Reads options the way `getopt` does. Lists of option names are separated by spaces.

use crate::word::among;

#[derive(Clone, Copy)]
pub struct Args<'a>(pub &'a [String]);

impl<'a> Args<'a> {
    pub fn iter(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.iter().map(String::as_str)
    }

    /// Whether one of `names` is given: alone, in a cluster such as `-rf`, or with `=value`.
    pub fn has(self, names: &str) -> bool {
        self.iter().take_while(|&arg| arg != "--").any(|arg| match cluster(arg) {
            Some(letters) => letters.chars().any(|letter| has_short(names, letter)),
            None => arg.starts_with("--") && among(names, arg.split('=').next().unwrap_or(arg)),
        })
    }

    /// The value of the first option among `names`.
    pub fn value(self, names: &str) -> Option<&'a str> {
        self.iter().enumerate().find_map(|(index, arg)| match place(arg, names)? {
            OptionValue::Attached(value) => Some(value),
            OptionValue::Next => self.iter().nth(index + 1),
        })
    }

    /// Splits before the first operand, given the options that take a value.
    pub fn split(self, valued: &str) -> (Self, Self) {
        let mut end = 0;
        while let Some(arg) = self.0.get(end).filter(|arg| is_option(arg)) {
            end += if matches!(place(arg, valued), Some(OptionValue::Next)) { 2 } else { 1 };
            if arg == "--" {
                break;
            }
        }
        let (options, rest) = self.0.split_at(end.min(self.0.len()));
        (Self(options), Self(rest))
    }

    /// All that is neither an option nor the value of one of `valued`.
    pub fn operands(mut self, valued: &str) -> Vec<&'a str> {
        let mut operands = Vec::new();
        loop {
            let (options, rest) = self.split(valued);
            match rest.shift() {
                Some((operand, rest)) if options.iter().last() != Some("--") => {
                    operands.push(operand);
                    self = rest;
                }
                _ => return operands.into_iter().chain(rest.iter()).collect(),
            }
        }
    }

    pub fn shift(self) -> Option<(&'a str, Self)> {
        self.0.split_first().map(|(first, rest)| (first.as_str(), Self(rest)))
    }

    /// What follows the first `marker`.
    pub fn after(self, marker: &str) -> Option<Self> {
        self.iter().position(|arg| arg == marker).map(|index| Self(&self.0[index + 1..]))
    }

    /// What follows the subcommand `path`, if the arguments begin with it. In `path`, `a|b` is a
    /// choice and `...` passes over any operands.
    ///
    /// No table could know every program's options, so a word after an option may be its value.
    pub fn subcommand(mut self, path: &str) -> Option<Self> {
        let mut anywhere = false;
        for step in path.split_ascii_whitespace() {
            if step == "..." {
                anywhere = true;
                continue;
            }
            let mut may_be_value = false;
            loop {
                let (arg, rest) = self.shift()?;
                self = rest;
                if step.split('|').any(|choice| among(choice, arg)) {
                    break;
                }
                if !(anywhere || may_be_value || arg.starts_with(['-', '+'])) {
                    return None;
                }
                may_be_value = is_option(arg) && !arg.contains('=');
            }
            anywhere = false;
        }
        Some(self)
    }
}

enum OptionValue<'a> {
    Attached(&'a str),
    Next,
}

/// Where the value is, if `arg` holds one of the options in `valued`.
fn place<'a>(arg: &'a str, valued: &str) -> Option<OptionValue<'a>> {
    let attached = match (cluster(arg), arg.split_once('=')) {
        (Some(letters), _) => {
            let end = letters.find(|letter| has_short(valued, letter))? + 2;
            Some(&arg[end..]).filter(|value| !value.is_empty())
        }
        (None, Some((name, value))) if among(valued, name) => Some(value),
        _ if among(valued, arg) => None,
        _ => return None,
    };
    Some(attached.map_or(OptionValue::Next, OptionValue::Attached))
}

fn is_option(arg: &str) -> bool {
    arg.len() > 1 && arg.starts_with('-')
}

/// The letters of `-abc`, up to whatever cannot be an option.
fn cluster(arg: &str) -> Option<&str> {
    let letters = arg.strip_prefix('-').filter(|letters| !letters.starts_with('-'))?;
    letters.split(|c: char| !c.is_ascii_alphanumeric()).next()
}

fn has_short(names: &str, letter: char) -> bool {
    names.split_ascii_whitespace().any(|name| name.chars().eq(['-', letter]))
}
