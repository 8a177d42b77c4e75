//! A guest for the containment tests. The answer's `do` says how it misbehaves, and `with` on what.

use std::{
    env, fs,
    hint::black_box,
    mem,
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::Duration,
};

use serde::{Deserialize, de::IgnoredAny};
use shapegate_plugin::{
    Finding, Findings, bindings::shapegate::plugin::types::Edit, context, edit, log, remove, rule,
    schemas_at, source_text, violation,
};
use wasip2::{
    clocks::monotonic_clock,
    sockets::{
        instance_network::instance_network, ip_name_lookup::resolve_addresses,
        network::IpAddressFamily::Ipv4, tcp_create_socket::create_tcp_socket,
        udp_create_socket::create_udp_socket,
    },
};

rule!("{}", evaluate);

#[derive(Deserialize)]
struct Order {
    r#do: String,
    #[serde(default)]
    with: String,
}

static CALLS: AtomicU32 = AtomicU32::new(0);

fn evaluate(Order { r#do, with }: Order, _: IgnoredAny) -> Findings {
    let seen = |text: String| violation("", "seen", text);
    let reached = |reached: bool| seen(if reached { "reached" } else { "denied" }.into());
    let finding = match &*r#do {
        "loop" => loop {
            black_box(());
        },
        "loop-on-host" => loop {
            black_box(schemas_at(""));
        },
        "flood" => loop {
            println!("{}", with.repeat(1000));
            log(&with);
        },
        "hog" => loop {
            black_box(Vec::<u8>::with_capacity(1 << 20).leak());
        },
        "allocate" => {
            seen(black_box(Vec::<u8>::with_capacity(with.parse()?)).capacity().to_string())
        }
        "sleep" => {
            thread::sleep(Duration::from_millis(with.parse()?));
            seen("woke".into())
        }
        "recurse" => seen(recurse(0).to_string()),
        "panic" => panic!("{with}"),
        "fail" => return Err(with.into()),
        "print" => {
            println!("out {with}");
            eprintln!("err {with}");
            log(&with);
            return Ok(Vec::new());
        }
        "huge" => seen("x".repeat(with.parse()?)),
        "many" => return Ok(vec![violation("", "x", ""); with.parse()?]),
        "raw-edit" => {
            Finding::Edit(Edit { path: "/with".into(), code: "raw".into(), value: Some(with) })
        }
        "edit-at" => edit(with, "edited", "new"),
        "remove-at" => remove(with, "removed"),
        "violation-at" => violation(with, "seen", "wrong"),
        "code" => violation("", &with, "wrong"),
        "read" => reached(fs::read(&with).is_ok() || fs::read_dir(&with).is_ok()),
        "write" => reached(fs::write(with, "written").is_ok()),
        "environment" => reached(env::vars_os().count() + env::args_os().count() > 0),
        "tcp" => reached(create_tcp_socket(Ipv4).is_ok()),
        "udp" => reached(create_udp_socket(Ipv4).is_ok()),
        "resolve" => {
            reached(resolve_addresses(&instance_network(), &with).is_ok_and(|addresses| {
                addresses.subscribe().block();
                addresses.resolve_next_address().is_ok()
            }))
        }
        "hoard" => loop {
            mem::forget(monotonic_clock::subscribe_duration(u64::MAX / 2));
        },
        "count" => seen((CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string()),
        "ask" => seen(format!("{:?} {} {}", context(), source_text(), schemas_at(&with).concat())),
        _ => return Ok(Vec::new()),
    };
    Ok(vec![finding])
}

fn recurse(depth: u32) -> u32 {
    if depth == u32::MAX { 0 } else { black_box(recurse as fn(u32) -> u32)(depth + 1) ^ depth }
}
