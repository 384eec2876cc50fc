//! The id of one folder's snapshot.

use serde::{Deserialize, Serialize};

/// The id of the git tree that holds a folder's snapshot. Equal files give equal ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeId(pub String);
