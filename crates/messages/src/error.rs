//! Errors that people read. Each has a type, and a message and a hint in both languages.

use std::any::Any;
use std::error::Error;
use std::fmt;

use crate::Language;

/// Something that went wrong and that a person can act on. [`errors!`](crate::errors!) implements it.
pub trait Problem: Any + fmt::Debug + Send + Sync {
    /// Says what went wrong. In English it begins in lower case and has no full stop.
    fn message(&self, language: Language) -> String;

    /// Says what to do next, in whole sentences.
    fn hint(&self, language: Language) -> String;
}

/// A [`Problem`] as one link in a chain of errors.
#[derive(Debug)]
pub struct UserError {
    problem: Box<dyn Problem>,
    cause: Option<anyhow::Error>,
}

impl UserError {
    pub fn new(problem: impl Problem, cause: Option<anyhow::Error>) -> Self {
        Self { problem: Box::new(problem), cause }
    }
}

impl fmt::Display for UserError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem.message(Language::English))
    }
}

impl Error for UserError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.as_ref().map(AsRef::as_ref)
    }
}

/// Declares an enum of [`Problem`]s. The texts are format strings over each variant's fields.
///
/// ```
/// use judgectl_messages::{Language, describe, errors};
///
/// errors! {
///     pub enum GateError {
///         Empty { number: usize } =>
///             "gate {number} is empty" "ゲート {number} が空です",
///             hint "Give it a command." "コマンドを指定してください。";
///     }
/// }
///
/// let error = anyhow::anyhow!(GateError::Empty { number: 2 });
/// assert_eq!(describe(&error, Language::English), "gate 2 is empty\nHint: Give it a command.");
/// ```
#[macro_export]
macro_rules! errors {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {$(
            $(#[$variant_attribute:meta])*
            $variant:ident $({ $($field:ident: $type:ty),* $(,)? })? =>
                $english:literal $japanese:literal,
                hint $english_hint:literal $japanese_hint:literal;
        )*}
    ) => {
        $(#[$attribute])*
        #[derive(Debug)]
        $visibility enum $name {$(
            $(#[$variant_attribute])*
            $variant $({ $($field: $type),* })?,
        )*}

        #[allow(unused_variables, reason = "a message or a hint need not name every field")]
        impl $crate::Problem for $name {
            fn message(&self, language: $crate::Language) -> String {
                match self {$(
                    Self::$variant $({ $($field),* })? => match language {
                        $crate::Language::English => format!($english),
                        $crate::Language::Japanese => format!($japanese),
                    },
                )*}
            }

            fn hint(&self, language: $crate::Language) -> String {
                match self {$(
                    Self::$variant $({ $($field),* })? => match language {
                        $crate::Language::English => format!($english_hint),
                        $crate::Language::Japanese => format!($japanese_hint),
                    },
                )*}
            }
        }

        impl From<$name> for ::anyhow::Error {
            fn from(problem: $name) -> Self {
                Self::new($crate::UserError::new(problem, None))
            }
        }
    };
}

/// Attaches a [`Problem`] to a failure, as `anyhow::Context` attaches plain text.
pub trait Explain<T> {
    fn explain<P: Problem>(self, problem: impl FnOnce() -> P) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> Explain<T> for Result<T, E> {
    fn explain<P: Problem>(self, problem: impl FnOnce() -> P) -> anyhow::Result<T> {
        self.map_err(|cause| UserError::new(problem(), Some(cause.into())).into())
    }
}

impl<T> Explain<T> for Option<T> {
    fn explain<P: Problem>(self, problem: impl FnOnce() -> P) -> anyhow::Result<T> {
        self.ok_or_else(|| UserError::new(problem(), None).into())
    }
}

/// Returns whether `error`, or one of its causes, is a `P` that passes `test`.
pub fn is_problem<P: Problem>(error: &anyhow::Error, test: impl Fn(&P) -> bool) -> bool {
    problems_of_type(error).any(test)
}

/// Returns each `P` among `error` and its causes.
pub fn problems_of_type<P: Problem>(error: &anyhow::Error) -> impl Iterator<Item = &P> {
    problems(error).filter_map(|problem| (problem as &dyn Any).downcast_ref())
}

/// Puts an error and its causes on one line, and the hint of the innermost problem on the next.
///
/// A cause that comes from the operating system or from a library stays in English.
pub fn describe(error: &anyhow::Error, language: Language) -> String {
    let message = |link: &(dyn Error + 'static)| match link.downcast_ref::<UserError>() {
        Some(link) => link.problem.message(language),
        None => link.to_string(),
    };
    let messages = error.chain().map(message).collect::<Vec<_>>().join(": ");
    match problems(error).last() {
        Some(problem) => format!("{messages}\n{}", language.hint(&problem.hint(language))),
        None => messages,
    }
}

fn problems(error: &anyhow::Error) -> impl Iterator<Item = &dyn Problem> {
    error.chain().filter_map(|link| Some(&*link.downcast_ref::<UserError>()?.problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    errors! {
        enum Sample {
            Outer => "outer" "外", hint "Outer hint." "外のヒント。";
            Inner { number: u32 } => "inner {number}" "内 {number}", hint "Fix it." "直してください。";
        }
    }

    #[test]
    fn a_chain_is_told_in_one_language_with_the_innermost_hint() {
        let inner =
            Err::<(), _>(std::io::Error::other("io")).explain(|| Sample::Inner { number: 1 });
        let error = inner.explain(|| Sample::Outer).unwrap_err();
        assert_eq!(describe(&error, Language::English), "outer: inner 1: io\nHint: Fix it.");
        assert_eq!(describe(&error, Language::Japanese), "外: 内 1: io\nヒント: 直してください。");
        assert!(is_problem(&error, |problem| matches!(problem, Sample::Inner { number: 1 })));
        assert!(!is_problem(&error, |problem| matches!(problem, Sample::Inner { number: 2 })));
    }
}
