//! Masks secrets before anything is sent, stored or printed.
