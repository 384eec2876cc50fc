//! A scripted model API and sandboxes for the real hosts.
