//! What earlier releases stored, which every later release must open whole.
//!
//! The fixtures were written by those releases, so never write them anew. The judges' replies in
//! them are model-written.

mod config;
mod fixtures;
mod relocation;
mod version_1;
mod version_2;
