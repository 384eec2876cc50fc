//! Reads options the way `getopt` does. Lists of option names are separated by spaces.

use crate::word::among;

/// The arguments of a command, with methods to look up its options and operands.
#[derive(Clone, Copy)]
pub struct Args<'a>(pub &'a [String]);

impl<'a> Args<'a> {
    pub fn iter(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.iter().map(String::as_str)
    }

    /// Returns whether any of the options `names` is given: alone, in a cluster such as `-rf`, or
    /// with `=value`.
    pub fn has(self, names: &str) -> bool {
        self.iter().take_while(|&arg| arg != "--").any(|arg| match short_options(arg) {
            Some(letters) => letters.chars().any(|letter| has_short(names, letter)),
            None => arg.starts_with("--") && among(names, arg.split('=').next().unwrap_or(arg)),
        })
    }

    /// Returns the value of the first option that is one of `names`.
    pub fn value(self, names: &str) -> Option<&'a str> {
        self.iter().enumerate().find_map(|(index, arg)| match option_value(arg, names)? {
            OptionValue::Attached(value) => Some(value),
            OptionValue::Next => self.iter().nth(index + 1),
        })
    }

    /// Splits the arguments into the leading options and the rest, which begins at the first
    /// operand. `options_with_value` lists the options that take a value.
    pub fn split(self, options_with_value: &str) -> (Self, Self) {
        let mut end = 0;
        while let Some(arg) = self.0.get(end).filter(|arg| is_option(arg)) {
            end += if matches!(option_value(arg, options_with_value), Some(OptionValue::Next)) {
                2
            } else {
                1
            };
            if arg == "--" {
                break;
            }
        }
        let (options, rest) = self.0.split_at(end.min(self.0.len()));
        (Self(options), Self(rest))
    }

    /// Returns the operands: the arguments that are neither options nor the values of
    /// `options_with_value`.
    pub fn operands(mut self, options_with_value: &str) -> Vec<&'a str> {
        let mut operands = Vec::new();
        loop {
            let (options, rest) = self.split(options_with_value);
            match rest.shift() {
                Some((operand, rest)) if options.iter().last() != Some("--") => {
                    operands.push(operand);
                    self = rest;
                }
                _ => return operands.into_iter().chain(rest.iter()).collect(),
            }
        }
    }

    /// Returns the first argument and the remaining arguments, or `None` if there are none.
    pub fn shift(self) -> Option<(&'a str, Self)> {
        self.0.split_first().map(|(first, rest)| (first.as_str(), Self(rest)))
    }

    /// Returns the arguments after the first one that equals `marker`, such as `--`, or `None` if
    /// there is no such argument.
    pub fn after(self, marker: &str) -> Option<Self> {
        self.iter().position(|arg| arg == marker).map(|index| Self(&self.0[index + 1..]))
    }

    /// Returns the arguments after the subcommand `path`, or `None` if they do not begin with it.
    /// In `path`, `a|b` matches either word and `...` skips any operands.
    ///
    /// No table could list every program's options, so any word after an option may be skipped as
    /// that option's value.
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
    /// The option's value is in the same argument as its name, as in `-ofile` or `--output=file`.
    Attached(&'a str),
    /// The option's value is the next command-line argument, as in `-o file`.
    Next,
}

/// Returns where the option's value is, if `arg` contains one of `options_with_value`.
fn option_value<'a>(arg: &'a str, options_with_value: &str) -> Option<OptionValue<'a>> {
    let attached = match (short_options(arg), arg.split_once('=')) {
        (Some(letters), _) => {
            let end = letters.find(|letter| has_short(options_with_value, letter))? + 2;
            Some(&arg[end..]).filter(|value| !value.is_empty())
        }
        (None, Some((name, value))) if among(options_with_value, name) => Some(value),
        _ if among(options_with_value, arg) => None,
        _ => return None,
    };
    Some(attached.map_or(OptionValue::Next, OptionValue::Attached))
}

fn is_option(arg: &str) -> bool {
    arg.len() > 1 && arg.starts_with('-')
}

/// Returns the letters of a cluster of short options such as `-abc`, up to the first character that
/// cannot be an option.
fn short_options(arg: &str) -> Option<&str> {
    let letters = arg.strip_prefix('-').filter(|letters| !letters.starts_with('-'))?;
    letters.split(|c: char| !c.is_ascii_alphanumeric()).next()
}

fn has_short(names: &str, letter: char) -> bool {
    names.split_ascii_whitespace().any(|name| name.chars().eq(['-', letter]))
}
