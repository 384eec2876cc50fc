//! The text that people read, in English and in Japanese.
//!
//! Each message is a method of [`Language`]. Errors are declared with [`errors!`] beside the code
//! that raises them, and [`describe`] puts one into words.

mod error;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::error::{Explain, Problem, UserError, describe, is_problem, problems_of_type};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Language {
    #[default]
    #[serde(rename = "en", alias = "english", alias = "English", alias = "EN")]
    English,
    #[serde(rename = "ja", alias = "japanese", alias = "Japanese", alias = "JA", alias = "日本語")]
    Japanese,
}

/// Turns each row into a method, so that the compiler checks both texts against the arguments.
macro_rules! messages {
    ($($name:ident($($arg:ident: $type:ty),*) $english:literal $japanese:literal)*) => {
        impl Language {$(
            pub fn $name(self, $($arg: $type),*) -> String {
                match self {
                    Self::English => format!($english),
                    Self::Japanese => format!($japanese),
                }
            }
        )*}
    };
}

// These come after the macro, because they use it.
mod project_tests;
mod queue;
mod sandbox;
mod session;
mod shell;
mod verification;
mod voice;
