//! Tests through the real binary.

mod kit;

mod cases;
mod commands;
mod config;
mod faults;
mod forwarding;
mod limits;
mod matching;
mod outcomes;
mod plugins;
mod reload;
mod streams;
mod structured;
mod tls;
mod tools;
