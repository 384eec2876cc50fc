//! Tells which shell commands cannot be undone.
