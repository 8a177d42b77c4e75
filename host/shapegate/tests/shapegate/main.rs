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
mod console;
mod guard;
mod journal;
mod lint;
mod log;
mod outcomes;
mod plugins;
mod replay;
