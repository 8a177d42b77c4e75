//! Tests through the real binary.

mod kit;

mod outcomes;
mod plugins;
