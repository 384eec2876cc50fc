//! Shortens long text, keeping what tells most.
