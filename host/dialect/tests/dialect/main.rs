mod framing;
mod kit;
mod properties;
mod providers;
mod reasks;
mod relay;
mod requests;
mod schemas;
