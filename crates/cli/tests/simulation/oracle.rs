//! What is really true of the files, found with no code of judgectl's.

pub mod checkouts;
pub mod files;
pub mod goal;
pub mod private_files;
