//! Tests through the real binary.

mod eval;
mod kit;

mod cases;
mod commands;
mod config;
mod console;
mod content_types;
mod docs;
mod faults;
mod floors;
mod forwarding;
mod guard;
mod invoke_model;
mod journal;
mod limits;
mod lint;
mod log;
mod matching;
mod naming;
mod outcomes;
mod playground;
mod plugins;
mod providers;
mod reasks;
mod reload;
mod replay;
mod rules;
mod schemas;
mod streams;
mod structured;
mod suite;
mod tls;
mod tools;
mod unjudged;
