//! Snapshots of a workspace, kept in a private git directory.
