//! judgectl's own rules, on the fake host and with judges that are shell scripts.

#[path = "../common/mod.rs"]
mod common;
mod sessions;
