//! Streaming readers for the logs of coding agents.
